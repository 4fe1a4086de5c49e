# Prediction, for a batch or for one sample at a time.

@enum Output::Int32 LABELS SCORES PAIR_SCORES PROBABILITIES PROJECTIONS DENSITIES LOG_DENSITIES INTERVALS

width(model, output::Output) = @value Int mercer_model_width(model::Ptr{Handle}, output::Int32)

# New objects are numbered after the support vectors.
new_objects(model::Model, X)::Objects =
    Objects(X, model.objects, maximum(keys(model.objects); init=-1) + 1)

function evaluate(model::Model, X::Samples, output::Output; threads=nothing, progress=nothing)
    samples = is_one_sample(model, X) ? reshape(X, :, 1) : X
    return reshape(evaluate(model, samples, [output], threads, progress), width(model, output), :)
end

# A vector of numbers is one sample, unless the kernel is over objects.
is_one_sample(model::Model, @nospecialize(X)) = X isa AbstractVector{<:Union{Real,Missing}} && isempty(model.objects)

imputes(model) = @strings(mercer_model_option(model::Ptr{Handle}, "impute"::Cstring)) != ["none"]

# Each sample's outputs, one after another.
Base.@nospecializeinfer function evaluate(@nospecialize(model::Model), @nospecialize(X::Samples),
        outputs::Vector{Output}, @nospecialize(threads), @nospecialize(progress))
    most::Int = thread_count(threads)
    each = sum(output -> width(live_handle(model), output), outputs)
    values = Vector{Float64}(undef, each * count_samples(X)::Int)
    with_samples(model, X, progress) do handle, data
        @call mercer_model_evaluate_several(handle::Ptr{Handle}, data::Ptr{Handle},
            outputs::Ptr{Output}, length(outputs)::Csize_t, most::Csize_t,
            progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid}, values::Ptr{Cdouble},
            length(values)::Csize_t)
    end
    return values
end

thread_count(::Nothing) = 0
thread_count(threads) =
    threads >= 1 ? Int(threads) : throw(ArgumentError("threads is $threads but must be at least 1"))

# Runs `body` on the library's model and its view of the new samples `X`.
Base.@nospecializeinfer function with_samples(body, @nospecialize(model::Model),
        @nospecialize(X::Samples), @nospecialize(progress))
    handle::Handle, objects = live_handle(model), new_objects(model, X)
    samples = X isa AbstractMatrix ? X : seen_by_model(handle, X)
    check_vector(samples, model.kernel)
    data::Handle = data_handle(samples, objects.first, imputes(handle))
    try
        return serving(() -> body(handle, data), objects, progress)
    finally
        finalize(data)
    end
end

"""
    predict(model, X; threads, progress) -> Vector

Each sample's class, its value in a regression, its density, or for `:one_class` 1 (ordinary) or -1 (novel).

A model of several targets gives a matrix with a column for each sample, and a vector `X` of numbers is one
sample. Otherwise `X` and `progress` are as in [`fit`](@ref), and `threads` is by default every core. For one sample at
a time, see [`Mercer.Predictor`](@ref).
"""
function predict(model::Model, X::Samples; threads=nothing, progress=nothing)
    decoded = decode(model.classes, vec(evaluate(model, X, LABELS; threads, progress)))
    return is_one_sample(model, X) ? only(decoded) : decoded
end

function predict(model::Model{<:PerTarget}, X::Samples; threads=nothing, progress=nothing)
    labels = evaluate(model, X, LABELS; threads, progress)
    decoded = decode(classes_of(model), vec(labels))
    return is_one_sample(model, X) ? decoded : reshape(decoded, size(labels))
end

"""
    Mercer.intervals(model, X; threads, progress) -> Matrix{Float64}

A column for each sample with the lower and upper end of its prediction interval, for each target in turn.
The regression must have been fitted with an option such as `interval=0.9`.
"""
intervals(model::Model, X::Samples; keywords...) = evaluate(model, X, INTERVALS; keywords...)

"""
    Mercer.with_option(model, name, value) -> Model

The model with another `:positive_class`, `:threshold`, `:score_threshold`, `:interval` or `:device`, which need no new fit.
"""
function with_option(model::Model, name::Name, value)
    option = library_name(name)
    text = option == "positive-class" ? class_text(classes_of(model), value) : option_text(option, value)
    handle = @create model mercer_model_with_option(model::Ptr{Handle}, option::Cstring, text::Cstring)
    return Model(handle, classes_of(model), model.kernel, new_objects(model, []))
end

"""
    scores(model, X; threads, progress) -> Matrix{Float64}

A column of scores for each sample. Two classes have one score, which is positive for the second of
[`Mercer.classes`](@ref). More classes have a score each, and the largest wins.
"""
scores(model::Model, X::Samples; keywords...) = evaluate(model, X, SCORES; keywords...)

"""
    pair_scores(model, X; threads, progress) -> Matrix{Float64}

A column for each sample with one-vs-one's scores for the pairs of classes (1, 2), (1, 3), …, (2, 3), ….
Each is positive for the second class of its pair.
"""
pair_scores(model::Model, X::Samples; keywords...) = evaluate(model, X, PAIR_SCORES; keywords...)

"""
    probabilities(model, X; threads, progress) -> Matrix{Float64}

A column for each sample with the probability of each of [`Mercer.classes`](@ref). The model must have
been fitted with an option such as `calibration=:platt`.
"""
probabilities(model::Model, X::Samples; keywords...) =
    evaluate(model, X, PROBABILITIES; keywords...)

"""
    transform(model, X; threads, progress) -> Matrix{Float64}

A column for each sample with its projections on the components of `:kernel_pca` or `:kernel_lda`.
"""
transform(model::Model, X::Samples; keywords...) = evaluate(model, X, PROJECTIONS; keywords...)

"""
    densities(model, X; threads, progress) -> Vector{Float64}

The density at each sample, from the machine `:density`, in the units of the data as it was given.
"""
densities(model::Model, X::Samples; keywords...) = vec(evaluate(model, X, DENSITIES; keywords...))

"""
    log_densities(model, X; threads, progress) -> Vector{Float64}

The natural logarithms of [`densities`](@ref), which stay finite where those underflow.
"""
log_densities(model::Model, X::Samples; keywords...) =
    vec(evaluate(model, X, LOG_DENSITIES; keywords...))

"""
    Mercer.Predictor(model)

Scores single samples, for one task at a time. [`predict`](@ref), [`scores`](@ref) and the other
outputs take it in place of a model, with one sample: a vector, or an object.

With a built-in kernel and a contiguous vector of floats, `predict` allocates nothing.
"""
mutable struct Predictor{T} <: Owner
    handle::Handle
    const model::Model{T}
    const label::Vector{Float64}
end

function Predictor(model::Model)
    isempty(target_names(model)) ||
        throw(ArgumentError("a Predictor is for one target; give the model itself a vector to predict one sample"))
    scored = live_handle(model)
    handle = serving(new_objects(model, [])) do
        @create predictor mercer_predictor_new(scored::Ptr{Handle})
    end
    return Predictor(keeping(handle, scored), model, [0.0])
end

rebuilt(predictor::Predictor) = Predictor(predictor.model).handle

Base.show(io::IO, predictor::Predictor) = print(io, "Predictor(", predictor.model, ")")
# A predictor has scratch memory, which a copy must not share.
Base.deepcopy_internal(predictor::Predictor, ::IdDict) = Predictor(predictor.model)

predict(predictor::Predictor, x) =
    decode(predictor.model.classes, only(evaluate!(predictor.label, predictor, x, LABELS)))
intervals(predictor::Predictor, x) = evaluate(predictor, x, INTERVALS)
scores(predictor::Predictor, x) = evaluate(predictor, x, SCORES)
pair_scores(predictor::Predictor, x) = evaluate(predictor, x, PAIR_SCORES)
probabilities(predictor::Predictor, x) = evaluate(predictor, x, PROBABILITIES)
transform(predictor::Predictor, x) = evaluate(predictor, x, PROJECTIONS)
densities(predictor::Predictor, x) = only(evaluate(predictor, x, DENSITIES))
log_densities(predictor::Predictor, x) = only(evaluate(predictor, x, LOG_DENSITIES))

evaluate(predictor::Predictor, x, output::Output) =
    evaluate!(Vector{Float64}(undef, width(predictor.model, output)), predictor, x, output)

function evaluate!(values::Vector{Float64}, predictor::Predictor, x, output::Output)
    handle, model = live_handle(predictor), predictor.model
    if isnothing(model.kernel)
        score!(values, handle, x, output)
    elseif isempty(model.objects)
        serving(() -> score!(values, handle, x, output), new_objects(model, []))
    else
        objects = new_objects(model, [x])
        serving(objects) do
            @call mercer_predictor_object(handle::Ptr{Handle}, objects.first::Csize_t, output::Int32,
                values::Ptr{Cdouble}, length(values)::Csize_t)
        end
    end
    return values
end

score!(values::Vector{Float64}, predictor::Handle, x::AbstractString, output::Output) =
    @call mercer_predictor_string(predictor::Ptr{Handle}, x::Cstring, C_NULL::Ptr{Cdouble}, 0::Csize_t,
        output::Int32, values::Ptr{Cdouble}, length(values)::Csize_t)

function score!(values::Vector{Float64}, predictor::Handle, x::AbstractVector, output::Output)
    is_contiguous = x isa StridedVector && stride(x, 1) == 1
    if is_contiguous && eltype(x) == Float64
        @call mercer_predictor_dense_f64(predictor::Ptr{Handle}, x::Ptr{Cdouble}, length(x)::Csize_t,
            output::Int32, values::Ptr{Cdouble}, length(values)::Csize_t)
    elseif is_contiguous && eltype(x) == Float32
        @call mercer_predictor_dense_f32(predictor::Ptr{Handle}, x::Ptr{Cfloat}, length(x)::Csize_t,
            output::Int32, values::Ptr{Cdouble}, length(values)::Csize_t)
    elseif issparse(x)
        indices, entries = findnz(sparse(x))
        @call mercer_predictor_sparse(predictor::Ptr{Handle}, UInt32.(indices .- 1)::Ptr{UInt32},
            floats(entries, "features")::Ptr{Cdouble}, length(entries)::Csize_t, output::Int32,
            values::Ptr{Cdouble}, length(values)::Csize_t)
    else
        score!(values, predictor, floats(coalesce.(x, NaN), "features"), output)
    end
end
