using LinearAlgebra, Mercer, Random, Serialization, SparseArrays, Test

# Overlapping clouds in three dimensions, with labels from 1 in a random order.
function clouds(samples, classes; seed=1)
    random = Xoshiro(seed)
    y = shuffle(random, mod1.(1:samples, classes))
    return 1.5 * randn(Xoshiro(0), 3, classes)[:, y] + randn(random, 3, samples), y
end

const X, y = clouds(120, 3)
const X_new, y_new = clouds(60, 3; seed=2)
const targets = sin.(X[1, :]) + 0.3 * X[2, :]

# Two fits that are this tight agree whatever path each took.
const tolerance = 1e-8
agree(a, b) = size(a) == size(b) && maximum(abs, a - b) < 1e-5

gaussian(x, z) = exp(-0.5 * sum(abs2, x - z))
pairwise(k, X, Z) = Float64[k(x, z) for x in eachcol(X), z in eachcol(Z)]

function failure(f)
    try
        f()
    catch exception
        return exception
    end
    error("nothing was thrown")
end

function round_trip(value)
    io = IOBuffer()
    serialize(io, value)
    return deserialize(seekstart(io))
end

@testset verbose = true "Mercer with $(Threads.nthreads()) threads" begin
    @testset "$part" for part in ("data", "numbers", "machines", "kernels", "callbacks",
        "saving", "compress", "calibration", "selection", "tables", "strings", "theory", "libsvm")
        include("$part.jl")
    end
end
