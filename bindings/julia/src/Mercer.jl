"""
Kernel machines: exact, fast support vector machines, over the C library `libmercer`.

[`fit`](@ref) and [`predict`](@ref) reach every machine, and [`svmtrain`](@ref) and
[`svmpredict`](@ref) stand in for LIBSVM.jl's. A matrix has a sample in each column, and a table is a
`NamedTuple` of vectors.
"""
module Mercer

using Libdl: dlopen, dlsym
using LinearAlgebra: Adjoint, Transpose
using Serialization: Serialization, AbstractSerializer, deserialize, serialize
using SparseArrays: SparseMatrixCSC, findnz, getcolptr, issparse, nnz, nonzeros, rowvals, sparse

export Kernel, MercerError, cross_validate, fit, tune
export densities, log_densities, pair_scores, predict, probabilities, scores, transform
export EpsilonSVR, NuSVC, NuSVR, OneClassSVM, SVC, svmpredict, svmtrain

include("library.jl")
include("callbacks.jl")
include("data.jl")
include("strings.jl")
include("labels.jl")
include("kernels.jl")
include("options.jl")
include("fit.jl")
include("predict.jl")
include("inspect.jl")
include("compress.jl")
include("calibration.jl")
include("selection.jl")
include("importance.jl")
include("theory.jl")
include("saving.jl")
include("libsvm.jl")

# The usual first calls are then compiled once, at installation.
precompile(data_handle, (Matrix{Float64}, Int))
for Value in (Int, Float64, Symbol)
    precompile(option_text, (String, Value))
end
for Label in (Int, Float64, String)
    precompile(fit, (Matrix{Float64}, Vector{Label}))
    precompile(encode, (Vector{Label},))
    precompile(Model, (Handle, Classes{Label}, Nothing, Objects))
    precompile(svmtrain, (Matrix{Float64}, Vector{Label}))
    precompile(svmpredict, (SVM{Label}, Matrix{Float64}))
    precompile(predict, (Model{Label}, Matrix{Float64}))
    precompile(scores, (Model{Label}, Matrix{Float64}))
end

end
