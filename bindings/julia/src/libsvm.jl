# LIBSVM.jl's interface. It keeps LIBSVM's conventions: classes in order of first appearance, a
# decision value that is positive for the first class of its pair, and tied votes to the earliest class.

"The `svmtype` of the soft-margin classifier."
struct SVC end
"The `svmtype` of the classifier whose `nu` bounds the share of margin errors."
struct NuSVC end
"The `svmtype` of novelty detection."
struct OneClassSVM end
"The `svmtype` of regression that ignores errors up to `epsilon`."
struct EpsilonSVR end
"The `svmtype` of regression whose `nu` bounds the share of samples outside the tube."
struct NuSVR end

# Each type's machine, and the keywords that mean something to it in LIBSVM.
const SVM_TYPES = Dict{Type,Any}(
    SVC => (:c_svc, (:cost, :class_weight, :weights, :probability)),
    NuSVC => (:nu_svc, (:nu, :probability)),
    OneClassSVM => (:one_class, (:nu,)),
    EpsilonSVR => (:epsilon_svr, (:cost, :epsilon)),
    NuSVR => (:nu_svr, (:cost, :nu)))

const KERNEL_KEYWORDS = Dict(
    Kernel.Polynomial => (:gamma, :degree, :coef0),
    Kernel.RadialBasis => (:gamma,),
    Kernel.Sigmoid => (:gamma, :coef0))

# The keywords that stand for options of other names, as a refusal begins with those.
const KEYWORD_NAMES = (r"^C\b" => "cost", r"^cache_mb" => "cachesize", r"^threads" => "nt")

# The number of support vectors `l`, and in each class `nSV`; their labels, samples and positions.
struct SupportVectors
    l::Int32
    nSV::Vector{Int32}
    y::AbstractVector
    X::AbstractMatrix
    indices::Vector{Int32}
end

"""
    Mercer.SVM

What [`svmtrain`](@ref) returns. It has LIBSVM.jl's fields `SVMtype`, `kernel`, `weights`, `nfeatures`,
`ntrain`, `nclasses`, `labels`, `SVs` (with `l`, `nSV`, `y`, `X` and `indices`), `coefs`, `rho` and the
parameters. Its field `model` is the [`Mercer.Model`](@ref) within.
"""
struct SVM{T}
    model::Model{T}
    SVMtype::Type
    kernel::Any
    weights::Union{AbstractDict,Nothing}
    nfeatures::Int
    nclasses::Int32
    labels::Vector
    SVs::SupportVectors
    coefs::Matrix{Float64}
    rho::Vector{Float64}
    degree::Int32
    gamma::Float64
    coef0::Float64
    cost::Float64
    nu::Float64
    epsilon::Float64
    tolerance::Float64
    cache_size::Float64
    shrinking::Bool
    probability::Bool
end

# A serialized SVM has exactly the fields above, so any other must be computed.
Base.getproperty(svm::SVM, name::Symbol) =
    name === :ntrain ? nsamples(getfield(svm, :model)) : getfield(svm, name)
Base.propertynames(::SVM) = (fieldnames(SVM)..., :ntrain)

save(path_or_io::Union{AbstractString,IO}, svm::SVM) = save(path_or_io, svm.model)
save_libsvm(path::AbstractString, svm::SVM) = save_libsvm(path, svm.model)
save_liblinear(path::AbstractString, svm::SVM) = save_liblinear(path, svm.model)

Base.show(io::IO, svm::SVM) = print(io, "SVM(", nameof(svm.SVMtype), ", ", svm.SVs.l, " support vectors)")
Base.show(io::IO, type::MIME"text/plain", svm::SVM) = (print(io, "SVM with a "); show(io, type, svm.model))

"""
    svmtrain(X, y=[]; keywords...) -> SVM

Train an SVM as LIBSVM.jl does, on a matrix with a sample in each column. Without `y`, it is a
`OneClassSVM`.

# Keywords
- `svmtype=SVC`: or `NuSVC`, `OneClassSVM`, `EpsilonSVR` or `NuSVR`.
- `kernel=Kernel.RadialBasis`: or `Kernel.Linear`, `Kernel.Polynomial`, `Kernel.Sigmoid`,
  `Kernel.Precomputed`, a callable that takes two samples, or any other [`Kernel`](@ref).
  A callable gets vectors of the element type of `X` if it accepts them, and of `Float64` otherwise.
- `degree=3`, `gamma=1 / size(X, 1)`, `coef0=0`: the kernel's parameters. With a kernel that
  LIBSVM.jl lacks, `gamma` defaults as in [`fit`](@ref), and its field is then `NaN`.
- `cost=1`, `nu=0.5`, `epsilon=0.1`: the machine's.
- `class_weight=nothing`: a `Dict` of factors on the cost of each class. LIBSVM.jl's name for it,
  `weights`, works too.
- `probability=false`: whether [`svmpredict`](@ref) gives a classifier's probabilities.
- `tolerance=0.001`, `shrinking=true`, and `cachesize=1024` megabytes, taken only as needed.
- `nt=0`: threads. 0 is every core up to `OMP_NUM_THREADS`, and less than 0 is every core.
- `verbose=false`: whether to print a summary of the fit.

A keyword that means nothing to the machine or the kernel gets a warning, unless it has its default.
"""
function svmtrain(X::AbstractMatrix, y::AbstractVector=[]; svmtype::Type=SVC,
        kernel=Kernel.RadialBasis, degree::Real=3, gamma::Union{Real,Nothing}=nothing, coef0::Real=0,
        cost::Real=1, nu::Real=0.5, epsilon::Real=0.1, tolerance::Real=0.001, shrinking::Bool=true,
        probability::Bool=false, class_weight::Union{AbstractDict,Nothing}=nothing,
        weights::Union{AbstractDict,Nothing}=nothing, cachesize::Real=1024, verbose::Bool=false, nt::Integer=0)
    # Messages use the name that the caller did.
    weight_keyword = isnothing(weights) ? :class_weight : :weights
    weights = or_weights(:class_weight, class_weight, weights)
    isempty(y) && (svmtype = OneClassSVM)
    is_named = kernel isa Name && string(kernel) in KERNEL_NAMES
    is_named && (kernel = Kernel.KERNEL(findfirst(==(string(kernel)), KERNEL_NAMES) - 1))
    # Only the library knows which parameters its other kernels take, and their default gamma.
    is_native = kernel isa Union{Name,KernelFunction}
    usual_gamma = is_native ? NaN : 1 / size(X, 1)
    gamma = something(gamma, usual_gamma)
    haskey(SVM_TYPES, svmtype) || throw(ArgumentError(
        "svmtype is $svmtype but must be SVC, NuSVC, OneClassSVM, EpsilonSVR or NuSVR"))
    machine, machine_keywords = SVM_TYPES[svmtype]
    meaningful = (machine_keywords..., get(KERNEL_KEYWORDS, kernel, ())...)

    options = Dict{Symbol,Any}(:machine => machine, :tolerance => tolerance, :shrinking => shrinking,
        :kernel => is_native || kernel isa Kernel.KERNEL ? kernel : with_element_type(kernel, X),
        :cache_mb => cachesize, :threads => threads_for(nt))
    for (keyword, value, default, option) in Any[
        (:degree, degree, 3, :degree => degree), (:gamma, gamma, usual_gamma, :gamma => gamma),
        (:coef0, coef0, 0, :coef0 => coef0), (:cost, cost, 1, :C => cost), (:nu, nu, 0.5, :nu => nu),
        (:epsilon, epsilon, 0.1, :epsilon => epsilon),
        (weight_keyword, weights, nothing, :class_weight => weights_present(weight_keyword, weights, y)),
        (:probability, probability, false, :calibration => probability ? :platt : :none)]
        is_given = !isequal(value, default) && value != default
        if keyword in meaningful || is_given && is_native && keyword in (:degree, :gamma, :coef0)
            push!(options, option)
        elseif is_given
            @warn "$keyword has no effect on $(nameof(svmtype)) with this kernel"
        end
    end
    classifies = svmtype in (SVC, NuSVC)
    classifies && (options[:vote_ties] = :first)
    # An earlier library has no other rule, and so no such option.
    :boundary in Mercer.options(machine) && (options[:boundary] = :exact)

    targets = svmtype == OneClassSVM ? nothing : y
    model = try
        solve(Problem(X, targets, options; encode=encode_as_they_appear), nothing)
    catch cause
        cause isa MercerError && cause.status == :invalid_option || rethrow()
        rethrow(MercerError(cause.status, replace(cause.message, KEYWORD_NAMES..., r"^class_weight" => weight_keyword)))
    end
    verbose && println(repr(MIME"text/plain"(), model))

    indices = support_indices(model)
    vectors = SupportVectors(length(indices), support_counts(model),
        isnothing(targets) ? Float64[] : y[indices], X[:, indices], indices)
    labels = svmtype == OneClassSVM ? Bool[] : classes(model)
    sign = classifies ? -1.0 : 1.0
    return SVM(model, svmtype, kernel, weights, nfeatures(model), Int32(max(length(labels), 2)),
        labels, vectors, sign * coefficients(model), -sign * offsets(model), Int32(degree),
        Float64.((gamma, coef0, cost, nu, epsilon, tolerance, cachesize))..., shrinking,
        probability && classifies)
end

# A signature does not show all that `f` accepts, as it may pass its samples on, so `f` is tried on one.
function with_element_type(f, X::AbstractMatrix{T}) where {T}
    T <: Union{Bool,Base.BitInteger,Float16,Float32} && isconcretetype(T) && !isempty(X) || return f
    try
        f(Vector{T}(X[:, begin]), Vector{T}(X[:, begin]))
    catch cause
        cause isa Union{MethodError,TypeError,InexactError,DomainError} ? (return f) : rethrow()
    end
    return Kernel.over_samples(WithElementType{T,typeof(f)}(f))
end

threads_for(nt::Integer) = nt == 0 ? nothing : nt < 0 ? Sys.CPU_THREADS : Int(nt)

function encode_as_they_appear(y::AbstractVector)
    values, at = as_they_appear(y, "labels")
    return counted(values), at .- 1.0
end

weights_present(::Symbol, ::Nothing, ::AbstractVector) = nothing

function weights_present(keyword::Symbol, weights::AbstractDict, y::AbstractVector)
    return filter(collect(weights)) do (class, _)
        any(isequal(class), y) || (@warn("$keyword has $(repr(class)), which no sample has"); false)
    end
end

"""
    svmpredict(svm, X; nt=0) -> (predictions, values)

Predict each column of `X`, as LIBSVM.jl does. A `OneClassSVM` predicts `true` for an ordinary sample.

`values` has a column for each sample. With `probability=true`, that holds the probability of each of
`svm.labels`. Otherwise it holds the decision values, for the pairs of classes (1, 2), (1, 3), …,
(2, 3), …, each positive for its first class. A lone decision value has a 0 below it.
"""
function svmpredict(svm::SVM, X::AbstractMatrix; nt::Integer=0)
    size(X, 1) == svm.nfeatures || throw(DimensionMismatch(
        "the model has $(svm.nfeatures) features, but each column has $(size(X, 1))"))
    model, threads = svm.model, threads_for(nt)
    if svm.probability
        values = probabilities(model, X; threads)
        return model.classes.values[map(argmax, eachcol(values))], values
    end
    classifies = svm.SVMtype in (SVC, NuSVC)
    output = classifies ? PAIR_SCORES : SCORES
    labels, values = split_labels!(evaluate(model, X, [LABELS, output], threads, nothing),
        width(model, output), classifies ? -1.0 : 1.0)
    svm.SVMtype == OneClassSVM && return BitVector(map(>(0), labels)), values
    return decode(model.classes, labels), values
end

# Parts each sample's label from the `count` scores after it, which become decision values. With many
# classes they are large, so they stay in the same memory.
function split_labels!(outputs::Vector{Float64}, count::Int, sign::Float64)
    labels = outputs[1:(count + 1):end]
    height = max(count, 2)
    for sample in 0:(length(labels) - 1)
        for row in 1:count
            outputs[sample * height + row] = sign * outputs[sample * (count + 1) + 1 + row]
        end
        count == 1 && (outputs[sample * height + 2] = 0)
    end
    return labels, reshape(resize!(outputs, height * length(labels)), height, length(labels))
end
