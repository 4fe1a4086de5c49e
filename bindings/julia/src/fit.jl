# Fitting a machine.

"""
    Mercer.Model{T}

A fitted machine that predicts values of type `T`. It owns its data and never changes, so tasks may
share it. See [`predict`](@ref), [`Mercer.report`](@ref) and [`Mercer.save`](@ref).

A model of several targets is a `Model{PerTarget{T}}`, and predicts a `T` for each of them.
"""
mutable struct Model{T} <: Owner
    handle::Handle
    # The model's file.
    const bytes::Vector{UInt8}
    const classes::Classes{T}
    # The kernel if it has callbacks, and the objects that are support vectors, by number.
    const kernel::Union{KernelFunction,Nothing}
    const objects::Dict{Int,Any}
end

function Model(handle::Handle, classes::Classes, kernel, objects::Objects)
    labels = @vector Float64 mercer_model_classes(handle::Ptr{Handle})
    kernel = isnothing(kernel) || !kernel.has_callbacks ? nothing : kernel
    numbers = isnothing(kernel) || isempty(objects.given) && isempty(objects.known) ? Int[] : support_numbers(handle)
    support = Dict{Int,Any}(number => objects[number] for number in numbers)
    classes = only_labels(classes, labels)
    targets = @strings mercer_model_target_names(handle::Ptr{Handle})
    length(targets) > 1 && (classes = per_target(classes))
    return Model(keeping(handle, kernel), to_bytes(handle), classes, kernel, support)
end

# The model's classes as the caller gave them.
classes_of(model::Model) = model.classes

function classes_of(model::Model{PerTarget{T}}) where {T}
    (; values, labels, names) = model.classes
    return Classes(T[class.value for class in values], labels, names)
end

rebuilt(model::Model) = with_kernel(from_bytes(model.bytes), model.kernel, model.objects)

to_bytes(model) = @vector UInt8 mercer_model_to_bytes(model::Ptr{Handle})
from_bytes(bytes::Vector{UInt8}) =
    @create model mercer_model_from_bytes(bytes::Ptr{UInt8}, length(bytes)::Csize_t)

with_kernel(handle::Handle, ::Nothing, _) = handle
with_kernel(handle::Handle, kernel::KernelFunction, support::Dict{Int,Any}) =
    with_kernel(handle, kernel, Objects(support, typemax(Int), []))

# The library tries the kernel on a few support vectors. It may have been defined since this call began.
function with_kernel(handle::Handle, kernel::KernelFunction, objects::Objects)
    attach() = @create model mercer_model_with_kernel(handle::Ptr{Handle}, kernel::Ptr{Handle})
    return keeping(Base.invokelatest(serving, attach, objects), kernel)
end

support_numbers(model) = @vector Int mercer_model_support_objects(model::Ptr{Handle})
warnings(model) = @strings mercer_model_warnings(model::Ptr{Handle})

function warn(messages::Vector{String})
    for message in messages
        @warn with_julia_names(message)
    end
end

function check_vector(@nospecialize(X::Samples), @nospecialize(kernel))
    X isa AbstractVector && !(X isa Strings) && (isnothing(kernel) || !kernel.has_callbacks) && throw(ArgumentError(
        "a vector holds strings for a string kernel, or objects for a callable kernel; otherwise give a matrix with a sample in each column"))
end

set_start(params::Handle, @nospecialize(start::Model)) =
    @call mercer_params_set_start(params::Ptr{Handle}, live_handle(start)::Ptr{Handle})
set_start(::Handle, @nospecialize(start)) =
    throw(ArgumentError("start is a $(typeof(start)) but must be a model that `fit` gave"))

# The classes of `y` and the library's labels. Anomalies are judged by classes, though no fit learns from those.
Base.@nospecializeinfer function labels_for(machine::Name, @nospecialize(X::Samples), @nospecialize(y), encode::Function)
    isnothing(y) && return NO_CLASSES, Float64[]
    check_length(y, X, "labels")
    has_classes = task(machine) == :classification || library_name(machine) in ("one-class", "density")
    return has_classes ? encode(vec(y)) : (NO_CLASSES, floats(vec(y), "labels of $(julia_name(library_name(machine)))"))
end

# A machine with its options and training data, in the library's terms.
struct Problem
    params::Handle
    data::Handle
    labels::Vector{Float64}
    classes::Classes
    kernel::Union{KernelFunction,Nothing}
    objects::Objects
end

Base.@nospecializeinfer function Problem(@nospecialize(X::Samples), @nospecialize(y),
        @nospecialize(keywords); encode::Function=encode, imputes::Bool=false, has_strings::Bool=false)
    options = Dict{Symbol,Any}(keywords)
    machine::String = library_name(pop!(options, :machine, isnothing(y) ? :one_class : :c_svc))
    kernel, groups, start, targets, strings =
        (pop!(options, key, nothing) for key in (:kernel, :groups, :start, :target_names, :strings))
    weights = or_weights(:sample_weight, pop!(options, :sample_weight, nothing), pop!(options, :weights, nothing))
    isnothing(kernel) || (kernel = as_kernel(kernel, X isa AbstractVector))
    (has_strings || takes_strings(kernel) || !isnothing(strings)) && (X = with_strings(X, strings))

    classes, labels = labels_for(machine, X, y, encode)
    params = params_handle(machine, kernel, classes, options)
    isnothing(start) || set_start(params, start)

    imputes |= @strings(mercer_params_option(params::Ptr{Handle}, "impute"::Cstring)) != ["none"]
    data = data_handle(X, 0, imputes)
    isnothing(weights) || set_weights(data, X, weights)
    isnothing(groups) || set_groups(data, X, groups)
    isnothing(targets) && y isa AbstractMatrix && (targets = numbered(y))
    set_names(data, classes.names, isnothing(targets) ? nothing : String[string(name) for name in targets])
    return Problem(params, data, labels, classes, kernel, Objects(X))
end

# Runs `body`, the one use of a problem. Its data may be a large copy, of which Julia knows nothing.
function solving(body, problem::Problem, progress)
    try
        return serving(body, problem.objects, progress)
    finally
        finalize(problem.data)
    end
end

function Model(handle::Handle, problem::Problem)
    warn(warnings(handle))
    classifies = !isempty(@vector Float64 mercer_model_classes(handle::Ptr{Handle}))
    return Model(handle, classifies ? problem.classes : NO_CLASSES, problem.kernel, problem.objects)
end

"""
    fit(X, y; machine=:c_svc, kernel, sample_weight, groups, progress, options...) -> Model
    fit(X; machine=:one_class, ...) -> Model

Train a machine on the samples `X`, with a class of any type or a target in `y` for each.

`X` has a sample in each column; pass `X'` if yours are rows. Dense `Float32` and `Float64` arrays,
their strided views and their transposes are read in place, and a sparse matrix stays sparse. With a
string kernel, `X` may be a vector of strings, and with a callable as the kernel, a vector of any objects.

A table is a `NamedTuple` of vectors, such as `Tables.columntable` makes. Its columns may hold text, and
the model finds them by name in any later table. With `impute=:median` or `:mean`, a table or a dense
matrix may have `missing` values. For several targets or labels, `y` is a matrix with a column for each sample.

# Keywords
- `machine`: one of [`Mercer.machines()`](@ref Mercer.machines).
- `kernel`: one from [`Kernel`](@ref), a name such as `:linear`, an expression, or any callable that
  takes two samples. What the callable throws comes out of `fit` as itself.
- `strings`: the table's column that a string kernel sees, if it has several of text.
- `sample_weight`: one for each sample. A weight of `w` equals `w` copies.
  `weights` is an older name for `sample_weight`.
- `groups`: one value for each sample. Samples of a group share a fold in calibration.
- `class_weight`: pairs such as `Dict("fraud" => 10)`, or `:balanced`.
- `target_names`: a name for each row of a matrix `y`.
- `start`: an earlier model of the same SVM. The fit begins from it, and so is quicker after `C` changed,
  or after samples or classes were added or dropped.
- `progress`: called about every 100 ms with `(; fraction, kkt_violation, iterations, seconds)`.
  If it returns `false`, the fit is cancelled with a [`MercerError`](@ref).
- Any of [`Mercer.options(machine)`](@ref Mercer.options), such as `C`, `gamma`, `scale=:standard`,
  `calibration=:platt` or `threads`. One that the machine cannot honour is an error.

# Example
```julia
model = fit([0 0 1 1; 0 1 0 1], ["no", "yes", "yes", "no"]; C=10, gamma=2)
predict(model, [0.1 0.9; 0.9 0.9])  # ["yes", "no"]
```
"""
function fit(X::Samples, y::Labels=nothing; progress=nothing, keywords...)
    return solve(Problem(X, y, keywords), progress)
end

function solve(problem::Problem, @nospecialize(progress))
    (; params, data, labels) = problem
    isempty(problem.objects.given) || check_vector(problem.objects.given, problem.kernel)
    handle = solving(problem, progress) do
        @create model mercer_fit_observed(params::Ptr{Handle}, data::Ptr{Handle},
            labels::Ptr{Cdouble}, length(labels)::Csize_t, progress_callback()::Ptr{Cvoid},
            C_NULL::Ptr{Cvoid})
    end
    return Model(handle, problem)
end
