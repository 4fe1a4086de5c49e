# svmtrain and svmpredict against LIBSVM's own programs, given the problem that LIBSVM.jl poses.

function write_samples(path, X, labels)
    open(path, "w") do io
        for (x, label) in zip(eachcol(X), labels)
            println(io, label, ' ', join(["$j:$value" for (j, value) in enumerate(x)], ' '))
        end
    end
end

# The model's `rho`, `coefs` and support vectors, and its predictions for `X_new`.
function libsvm(X, labels, X_new, flags)
    train, test, model, output = joinpath.(mktempdir(), ["train", "test", "model", "output"])
    write_samples(train, X, labels)
    write_samples(test, X_new, zeros(size(X_new, 2)))
    run(`svm-train -q -e $tolerance $flags $train $model`)
    run(`svm-predict -q $test $model $output`)
    lines = split.(readlines(model))
    rho = parse.(Float64, only(line for line in lines if line[1] == "rho")[2:end])
    numbers(line) = [parse(Float64, last(split(word, ':'))) for word in line]
    table = stack(numbers, lines[(findfirst(==(["SV"]), lines) + 1):end])
    return (; rho, coefs=permutedims(table[1:(end - 3), :]), vectors=table[(end - 2):end, :],
        predictions=parse.(Float64, readlines(output)))
end

# LIBSVM caches kernel values in single precision.
near(a, b) = size(a) == size(b) && maximum(abs, a - b) < 1e-3

const X5, y5 = clouds(150, 5)
const X5_new, _ = clouds(400, 5; seed=2)

@testset "classifier $flags" for (keywords, flags) in Any[
    ((;), ``), ((; cost=4, gamma=0.5, weights=Dict("class $(y5[1])" => 3)), `-c 4 -g 0.5 -w1 3`),
    ((; svmtype=NuSVC, nu=0.55), `-s 1 -n 0.55`),
    ((; kernel=Kernel.Polynomial, degree=2, coef0=1, gamma=0.1), `-t 1 -d 2 -r 1 -g 0.1`),
    ((; kernel=Kernel.Linear, shrinking=false, cost=0.1), `-t 0 -h 0 -c 0.1`),
    ((; kernel=gaussian), `-g 0.5`)]
    labels = string.("class ", y5)
    svm = svmtrain(X5, labels; tolerance, keywords...)
    theirs = libsvm(X5, indexin(labels, unique(labels)), X5_new, flags)
    predictions, values = svmpredict(svm, X5_new)
    @test svm.labels == unique(labels) && svm.nclasses == 5
    @test predictions == svm.labels[Int.(theirs.predictions)] == predict(svm.model, X5_new)
    @test near(svm.rho, theirs.rho) && near(svm.coefs, theirs.coefs) && near(svm.SVs.X, theirs.vectors)
    @test svm.SVs.y == labels[svm.SVs.indices] && svm.SVs.nSV == [count(==(c), svm.SVs.y) for c in svm.labels]
    # Far from every support vector, only the offsets are left.
    if !haskey(keywords, :kernel)
        @test near(vec(last(svmpredict(svm, fill(100, 3, 1)))), -theirs.rho)
    end
    @test size(values) == (10, 400)
end

@testset "one function $flags" for (labels, keywords, flags) in Any[
    (ifelse.(y .== y[1], 1, 2), (;), ``), ([], (; nu=0.2), `-s 2 -n 0.2`),
    (targets, (; svmtype=EpsilonSVR, epsilon=0.2, cost=2), `-s 3 -p 0.2 -c 2`),
    (targets, (; svmtype=NuSVR, nu=0.3), `-s 4 -n 0.3`)]
    svm = svmtrain(X, labels; tolerance, gamma=0.5, keywords...)
    theirs = libsvm(X, isempty(labels) ? y : labels, X_new, `$flags -g 0.5`)
    predictions, values = svmpredict(svm, sparse(X_new); nt=1)
    @test isempty(labels) ? predictions == (theirs.predictions .> 0) : near(predictions, theirs.predictions)
    @test near(svm.rho, theirs.rho) && near(svm.coefs, theirs.coefs)
    @test near(values, [theirs.coefs' * pairwise(gaussian, theirs.vectors, X_new) .- theirs.rho; zeros(1, 60)])
end

@testset "probabilities, precomputed kernels and keywords" begin
    svm = svmtrain(X, Symbol.(y); probability=true, nt=-1, cachesize=10)
    predictions, values = svmpredict(round_trip(svm), X_new)
    @test sum(values; dims=1) ≈ ones(1, 60)
    @test predictions == svm.labels[map(argmax, eachcol(values))]
    @test count(predictions .== Symbol.(y_new)) > 40
    @test repr(svm) == "SVM(SVC, $(svm.SVs.l) support vectors)"

    linear = svmpredict(svmtrain(X, y; kernel=Kernel.Linear, tolerance), X_new)
    precomputed = svmpredict(svmtrain(X' * X, y; kernel=Kernel.Precomputed, tolerance), X' * X_new)
    @test precomputed[1] == linear[1] && agree(precomputed[2], linear[2])

    @test_logs svmtrain(X, y; nu=0.5, degree=3)
    @test_logs (:warn, r"nu has no effect") svmtrain(X, y; nu=0.1)
    @test_logs (:warn, r"weights has 9") svmtrain(X, y; weights=Dict(9 => 2.0))
    @test_throws DimensionMismatch svmpredict(svm, X[1:2, :])
    @test_throws DimensionMismatch svmtrain(X, y[1:10])
    @test_throws "svmtype is Int64" svmtrain(X, y; svmtype=Int64)
    mktemp() do path, io
        redirect_stdout(() -> svmtrain(X, y; verbose=true), io)
        @test contains(read(seekstart(io), String), "support vectors")
    end
end

@testset "svmtrain takes Mercer's own kernels with their parameters" begin
    values(; keywords...) = last(svmpredict(@test_logs(svmtrain(X5, y5; keywords...)), X5_new))
    @test values(kernel=:rbf) == values()
    @test values(kernel=Kernel.rbf(), gamma=5) == values(gamma=5)
    @test values(kernel="polynomial", degree=2) == values(kernel=Kernel.Polynomial, degree=2)
    @test isnan(svmtrain(X5, y5; kernel=:laplacian).gamma)
    svm, file = svmtrain(X5, y5), tempname()
    Mercer.save(file, svm)
    @test scores(Mercer.load(file), X5_new) == scores(svm.model, X5_new)
    @test_throws "class_weight" fit(X5, y5; weights=Dict(y5[1] => 2))
end

typed_gaussian(x::Vector{Float64}, z::Vector{Float64}) = gaussian(x, z)
matching_gaussian(x::Vector{T}, z::Vector{T}) where {T} = gaussian(x, z)

@testset "a callable gets the element type of X if it accepts that" begin
    values(X, X_new; kernel) = last(svmpredict(round_trip(svmtrain(X, y; kernel, tolerance)), X_new))
    ids, K = collect((1:120)'), pairwise(gaussian, X, X)
    @test agree(values(ids, ids; kernel=(a, b) -> K[a[1], b[1]]), values(X, X; kernel=gaussian))
    bits = X .> 0
    @test agree(values(bits, bits; kernel=(a, b) -> count(a .& b)), values(bits, bits; kernel=Kernel.Linear))
    singles = Float32.(X)
    @test size(values(singles, singles; kernel=(a::Vector{Float32}, b::Vector{Float32}) -> gaussian(a, b))) == (3, 120)

    # The new data has fractions, so its pairs come as floats whatever the training data's type.
    whole = round.(Int, X)
    expected = values(Float64.(whole), X_new; kernel=gaussian)
    for kernel in Any[gaussian, typed_gaussian, (a, b) -> typed_gaussian(a, b), matching_gaussian]
        @test agree(values(whole, X_new; kernel), expected)
    end
    seen = Set{Type}()
    svmtrain(typemax(Int) .- abs.(whole), y; kernel=(a, b) -> (push!(seen, eltype(a)); 1.0))
    @test Float64 in seen
end

@testset "where svmtrain is not LIBSVM.jl's" begin
    @test svmtrain(X, y).ntrain == 120
    @test_logs (:warn, r"probability has no effect") svmtrain(X; probability=true)
    @test_throws DimensionMismatch svmtrain(X, y[1:3]; kernel=Kernel.Precomputed)
    @test_throws "a weight of 0 or more" svmtrain(X, y; weights=Dict(1 => -1.0))
    @test_throws "NaN" svmpredict(svmtrain(X, y), fill(NaN, 3, 1))
end
