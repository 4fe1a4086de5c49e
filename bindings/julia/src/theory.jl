# Learning theory: bounds on a classifier's risk, geometry in feature space, and the choices that follow.

"""
    Mercer.Bound

A bound on a classifier's risk: its `name`, `value`, `statement` and `assumptions`, and whether it is
`vacuous` or only an `estimate`. It was worked out from `samples`, `delta`, `training_error`,
`vc_dimension`, `radius` and `margin`, of which those that it does not use are `NaN`.
"""
struct Bound
    name::Symbol
    statement::String
    assumptions::Vector{String}
    text::String
    vacuous::Bool
    estimate::Bool
    value::Float64
    samples::Float64
    delta::Float64
    training_error::Float64
    vc_dimension::Float64
    radius::Float64
    margin::Float64
end

Base.show(io::IO, bound::Bound) = print(io, "Bound(", bound.name, ", ", bound.value, ")")
Base.show(io::IO, ::MIME"text/plain", bound::Bound) = print(io, bound.text)

function read_bounds(list::Handle)
    return map(0:(@value(Int, mercer_bounds_count(list::Ptr{Handle})) - 1)) do position
        figure(field) = @value Float64 mercer_bounds_report(list::Ptr{Handle}, position::Csize_t, field::Cstring)
        words(field) = @strings mercer_bounds_describe(list::Ptr{Handle}, position::Csize_t, field::Cstring)
        Bound(julia_name(only(words("name"))), only(words("statement")), words("assumptions"),
            only(words("text")), figure("vacuous") == 1, figure("estimate") == 1,
            map(figure, ("value", "rows", "delta", "training_error", "vc_dimension", "radius", "margin"))...)
    end
end

"""
    Mercer.bound_countable(; samples, prior, delta=0.05) -> Bound

For a classifier with no training error, which had this `prior` weight in a countable class. `delta` is
the probability that a bound fails.
"""
bound_countable(; samples::Real, prior::Real, delta::Real=0.05) = only(read_bounds(
    @create bounds mercer_bound_countable(samples::Cdouble, prior::Cdouble, delta::Cdouble)))

"""
    Mercer.bound_vc(; samples, training_error, vc_dimension, delta=0.05) -> Bound

The Vapnik–Chervonenkis bound, for two classes.
"""
bound_vc(; samples::Real, training_error::Real, vc_dimension::Real, delta::Real=0.05) =
    only(read_bounds(@create bounds mercer_bound_vc(samples::Cdouble, training_error::Cdouble,
        vc_dimension::Cdouble, delta::Cdouble)))

"""
    Mercer.bound_margin(; samples, training_error, radius, margin, vc_dimension=Inf, delta=0.05) -> Bound

An estimate from the `margin`, 1/‖w‖, and the data's [`Mercer.radius`](@ref). `training_error` counts the
samples inside the margin too, and `vc_dimension` is the kernel's.
"""
bound_margin(; samples::Real, training_error::Real, radius::Real, margin::Real, vc_dimension::Real=Inf,
    delta::Real=0.05) = only(read_bounds(@create bounds mercer_bound_margin(samples::Cdouble,
    training_error::Cdouble, radius::Cdouble, margin::Cdouble, vc_dimension::Cdouble, delta::Cdouble)))

"""
    Mercer.bound_support_vectors(; samples, support_vectors) -> Bound

The bound on the leave-one-out error.
"""
bound_support_vectors(; samples::Real, support_vectors::Real) = only(read_bounds(
    @create bounds mercer_bound_support_vectors(samples::Cdouble, support_vectors::Cdouble)))

"""
    Mercer.bounds(model, X, y; delta=0.05, sample_weight, progress) -> Vector{Bound}

The bounds that apply to a classifier, given the samples, labels and weights that it was trained on.
`weights` is an older name for `sample_weight`.
"""
function bounds(model::Model, X::Samples, y::AbstractVector; delta::Real=0.05, sample_weight=nothing,
        weights=nothing, progress=nothing)
    check_length(y, X, "labels")
    weights = or_weights(:sample_weight, sample_weight, weights)
    (; values, labels) = classes_of(model)
    labels = isempty(values) ? floats(y, "labels") : labels[positions(y, values)]
    data = data_handle(seen_by_model(live_handle(model), X), 0)
    isnothing(weights) || set_weights(data, X, weights)
    list = serving(Objects(X), progress) do
        @create bounds mercer_model_bounds(model::Ptr{Handle}, data::Ptr{Handle}, labels::Ptr{Cdouble},
            length(labels)::Csize_t, delta::Cdouble, progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
    end
    return read_bounds(list)
end

"""
    Mercer.minimize_risk(X, y, option => values; delta=0.05, keywords...) -> (; model, best, bounds)

Structural risk minimisation: fit two classes at each of the rising `values` of `:degree` or `:C`, with
the keywords of [`fit`](@ref). There is a bound for each value; `best` is the value with the smallest.
"""
function minimize_risk(X::Samples, y::AbstractVector, (option, values)::Pair{<:Name}; delta::Real=0.05,
        progress=nothing, keywords...)
    problem, numbers = Problem(X, y, keywords), floats(collect(values), "values")
    (; params, data, labels) = problem
    list = solving(problem, progress) do
        @create bounds mercer_minimize_risk(params::Ptr{Handle}, data::Ptr{Handle}, labels::Ptr{Cdouble},
            length(labels)::Csize_t, library_name(option)::Cstring, numbers::Ptr{Cdouble},
            length(numbers)::Csize_t, delta::Cdouble, progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
    end
    return (model=Model(@create(model, mercer_bounds_model(list::Ptr{Handle})), problem),
        best=values[begin + @value(Int, mercer_bounds_best(list::Ptr{Handle}))], bounds=read_bounds(list))
end

"""
    Mercer.fit_scheduled(X, y; factor, beta, keywords...) -> Model

As [`fit`](@ref), with `C = factor * n^beta / 2n`, where `n` is the samples' total weight. It warns if
`beta` or the kernel is not what the theory of consistency asks for.
"""
function fit_scheduled(X::Samples, y::AbstractVector; factor::Real, beta::Real, progress=nothing,
        keywords...)
    problem = Problem(X, y, keywords)
    (; params, data, labels) = problem
    handle = solving(problem, progress) do
        @create model mercer_fit_scheduled(params::Ptr{Handle}, data::Ptr{Handle}, labels::Ptr{Cdouble},
            length(labels)::Csize_t, factor::Cdouble, beta::Cdouble, progress_callback()::Ptr{Cvoid},
            C_NULL::Ptr{Cvoid})
    end
    return Model(handle, problem)
end

"""
    Mercer.claimed_confidence(; samples, classes, epsilon, c_prime, covering_factor, covering_exponent)

The expression of Theorem 1 in Glasmachers (2010): the probability with which it claims that
`:crammer_singer` is within `epsilon` of the Bayes risk. This is not a guarantee: the claim is false
where no class has a probability above a half. A value of 0 or less claims nothing.
"""
claimed_confidence(; samples::Real, classes::Integer, epsilon::Real, c_prime::Real,
    covering_factor::Real, covering_exponent::Real) =
    @value Float64 mercer_claimed_confidence(samples::Cdouble, classes::Csize_t, epsilon::Cdouble,
        c_prime::Cdouble, covering_factor::Cdouble, covering_exponent::Cdouble)

"""
    Mercer.vc_dimension(kernel, features) -> Float64

The VC dimension of the kernel's two-class machines on samples of so many features. It may be `Inf`, is
`NaN` where it is not known, and for a composite kernel is an upper bound.
"""
vc_dimension(kernel, features::Integer) =
    @value Float64 mercer_kernel_vc_dimension(as_kernel(kernel, false)::Ptr{Handle}, features::Csize_t)

"""
    Mercer.radius(kernel, X; progress) -> Float64

The radius of the smallest ball around all the samples in the kernel's feature space.
"""
function radius(kernel, X::Samples; progress=nothing)
    k = as_kernel(kernel, X isa AbstractVector)
    return serving(Objects(X), progress) do
        @value Float64 mercer_kernel_radius(k::Ptr{Handle},
            data_handle(seen_by(k, X), 0)::Ptr{Handle}, progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
    end
end

"""
    Mercer.distances(kernel, X, Z=X) -> Matrix{Float64}

As [`Mercer.gram`](@ref), with the distances in the kernel's feature space.
"""
function distances(kernel, X::Samples, Z::Samples=X)
    return pairwise(kernel, X, Z) do kernel, left, right, values
        @call mercer_kernel_distances(kernel::Ptr{Handle}, left::Ptr{Handle}, right::Ptr{Handle},
            values::Ptr{Cdouble}, length(values)::Csize_t)
    end
end

"""
    Mercer.covering(kernel, X, centres; progress) -> (; radii, factor, exponent)

The `radii` with which 1, 2, … `centres` balls, chosen greedily, cover the samples in feature space. It
estimates that `factor * r^-exponent` balls of radius `r` are needed; both are `NaN` if there are too few
samples or centres to tell.
"""
function covering(kernel, X::Samples, centres::Integer; progress=nothing)
    k = as_kernel(kernel, X isa AbstractVector)
    radii, factor, exponent = zeros(centres), Ref(NaN), Ref(NaN)
    serving(Objects(X), progress) do
        @call mercer_kernel_covering(k::Ptr{Handle},
            data_handle(seen_by(k, X), 0)::Ptr{Handle}, centres::Csize_t, progress_callback()::Ptr{Cvoid},
            C_NULL::Ptr{Cvoid}, factor::Ptr{Cdouble}, exponent::Ptr{Cdouble}, radii::Ptr{Cdouble},
            length(radii)::Csize_t)
    end
    return (; radii, factor=factor[], exponent=exponent[])
end
