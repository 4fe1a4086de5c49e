# A model's parts, and the report of its fit. The model is one or more functions
# f(x) = Σ coefficient[i] * k(support vector i, x) + offset: one in all, one a class, or one a pair.

"""
    Mercer.machine(model) -> Symbol

The machine that was trained.
"""
machine(model::Model) = julia_name(only(@strings mercer_model_machine(model::Ptr{Handle})))

"""
    Mercer.classes(model) -> Vector

The classes, in the order of scores and probabilities. Only a classifier has any.
"""
classes(model::Model) = copy(classes_of(model).values)

"""
    Mercer.kernel(model) -> KernelFunction

The model's kernel, with every parameter filled in.
"""
function kernel(model::Model)
    isnothing(model.kernel) || return KernelFunction(make_fitted, model, model.kernel)
    return Kernel.parse(expression(make_fitted(model, nothing)))
end

# The given kernel is an argument so that the new one is known to have its callbacks.
make_fitted(model, _given) = @create kernel mercer_model_kernel(model::Ptr{Handle})

"""
    Mercer.options(model) -> Vector{Pair{Symbol,Any}}

The options that were set for the fit.
"""
function options(model::Model)
    list = @strings mercer_model_options(model::Ptr{Handle})
    return Pair{Symbol,Any}[julia_name(name) => option_value(name, [text])
                            for (name, text) in Iterators.partition(list, 2)]
end

"""
    Mercer.option(model, name)

An option's value in the fit, or else its default, or else `nothing`.
"""
option(model::Model, name::Name) =
    option_value(name, @strings mercer_model_option(model::Ptr{Handle}, library_name(name)::Cstring))

"""
    Mercer.nfeatures(model) -> Int

The features of a sample. For a precomputed kernel, that is the number of training samples.
"""
nfeatures(model::Model) = @value Int mercer_model_columns(model::Ptr{Handle})

"""
    Mercer.nsamples(model) -> Int

The number of training samples.
"""
nsamples(model::Model) = @value Int mercer_model_training_rows(model::Ptr{Handle})

"""
    Mercer.scaling(model) -> (; centres, factors)

How each feature is scaled: the kernel sees `(x .- centres) .* factors`.
"""
function scaling(model::Model)
    centres, factors = zeros(nfeatures(model)), zeros(nfeatures(model))
    @call mercer_model_scaling(model::Ptr{Handle}, centres::Ptr{Cdouble}, factors::Ptr{Cdouble},
        length(centres)::Csize_t)
    return (; centres, factors)
end

"""
    Mercer.support_indices(model) -> Vector{Int}

Each support vector's position among the training samples. For one-vs-one they are grouped by class.
"""
support_indices(model::Model) = @vector(Int, mercer_model_support_indices(model::Ptr{Handle})) .+ 1

"""
    Mercer.support_counts(model) -> Vector{Int}

The number of support vectors in each class, or an empty vector if the model does not count them so.
"""
support_counts(model::Model) = @vector Int mercer_model_support_counts(model::Ptr{Handle})

"""
    Mercer.support_vectors(model; sparse=false)

The support vectors, unscaled: a dense or sparse matrix with one in each column, or a vector of objects. If
the samples were only strings, they are a vector of those; beside other columns, see [`Mercer.support_strings`](@ref).
"""
function support_vectors(model::Model; sparse::Bool=false)
    isempty(model.objects) || return [model.objects[number] for number in support_numbers(model)]
    nfeatures(model) == 0 && takes_strings(make_fitted(model, nothing)) && return support_strings(model)
    count = length(support_indices(model))
    sparse && return sparse_support_vectors(model, count)
    values = @vector Float64 mercer_model_support_vectors(model::Ptr{Handle})
    return reshape(values, count == 0 ? nfeatures(model) : length(values) ÷ count, count)
end

"""
    Mercer.support_strings(model) -> Vector{String}

The support vectors' strings, if the kernel compares any.
"""
support_strings(model::Model) = @strings mercer_model_support_strings(model::Ptr{Handle})

function sparse_support_vectors(model::Model, count::Int)
    offsets, indices, values, entries = [1], UInt32[], Float64[], Ref{Csize_t}()
    for position in 0:(count - 1)
        ask(indices, values, capacity) = @call mercer_model_support_vector_sparse(model::Ptr{Handle},
            position::Csize_t, indices::Ptr{UInt32}, values::Ptr{Cdouble}, capacity::Csize_t,
            entries::Ptr{Csize_t})
        ask(C_NULL, C_NULL, 0)
        span = range(last(offsets); length=Int(entries[]))
        push!(offsets, last(span) + 1)
        resize!(indices, last(span)), resize!(values, last(span))
        ask(view(indices, span), view(values, span), length(span))
    end
    return SparseMatrixCSC(nfeatures(model), count, offsets, Int.(indices) .+ 1, values)
end

"""
    Mercer.coefficients(model) -> Matrix{Float64}

A row for each support vector, and a column for each of the model's functions. One-vs-one has instead
a column for each class but the support vector's own.
"""
function coefficients(model::Model)
    values = @vector Float64 mercer_model_coefficients(model::Ptr{Handle})
    count = length(support_indices(model))
    return permutedims(reshape(values, count == 0 ? 1 : length(values) ÷ count, count))
end

"""
    Mercer.offsets(model) -> Vector{Float64}

Each function's constant term: there is one in all, one for each class, or one for each pair.
"""
offsets(model::Model) = @vector Float64 mercer_model_offsets(model::Ptr{Handle})

"""
    Mercer.linear_weights(model) -> Matrix{Float64}

For a linear kernel, a row for each function, whose values are `linear_weights * X .+ intercepts` in the
data's own units.
"""
function linear_weights(model::Model)
    values = @vector Float64 mercer_model_weights(model::Ptr{Handle})
    return permutedims(reshape(values, nfeatures(model), length(offsets(model))))
end

"""
    Mercer.weights(model)

An older name for [`Mercer.linear_weights`](@ref).
"""
weights(model::Model) = linear_weights(model)

"""
    Mercer.intercepts(model) -> Vector{Float64}

For a linear kernel, the constant terms that go with [`Mercer.linear_weights`](@ref).
"""
intercepts(model::Model) = @vector Float64 mercer_model_intercepts(model::Ptr{Handle})

"""
    Mercer.report(model) -> NamedTuple

How the fit went: `converged`, `kkt_violation`, `primal_objective`, `dual_objective`,
`support_vectors`, `iterations`, `fit_seconds`, `warnings`, and `tied_share`, the share of training
samples whose two best scores tie in `:crammer_singer`. The machines that have them add `eigenvalues`,
`explained_variance`, `mistakes` by epoch and `bandwidth`; for the others these are empty or `NaN`.

`problems` has an entry for each dual problem that was solved, with its `iterations`,
`primal_objective`, `dual_objective`, `margin`, `support_vectors`, how many of those are `bounded`, and
the `rho_or_epsilon` that a nu machine found.

After [`Mercer.compress`](@ref) a model is `approximate` or has `weights_only`, and has no problems.
`compression` is then how it differs on the samples: the `original_support_vectors`, the number of
`compared_samples`, the `changed_label_share` of those, `score_rms_error` and `score_max_error`.
For a model that was compared with no other, it is `nothing`.
"""
function report(model::Model)
    whole(field) = @value Float64 mercer_model_report(model::Ptr{Handle}, field::Cstring)
    series(field) = @vector Float64 mercer_model_report_series(model::Ptr{Handle}, field::Cstring)
    return (converged=whole("converged") == 1, kkt_violation=whole("kkt_violation"),
        primal_objective=whole("primal_objective"), dual_objective=whole("dual_objective"),
        support_vectors=Int(whole("support_vectors")), iterations=Int(whole("iterations")),
        fit_seconds=whole("fit_seconds"), warnings=with_julia_names.(warnings(model)),
        tied_share=whole("tied_share"),
        eigenvalues=series("eigenvalues"), explained_variance=series("explained_variance"),
        mistakes=Int.(series("mistakes")), bandwidth=whole("bandwidth"),
        problems=[problem_report(model, problem) for problem in 1:Int(whole("problems"))],
        weights_only=whole("weights_only") == 1, approximate=whole("approximate") == 1,
        compression=isnan(whole("compared_rows")) ? nothing : compression_report(whole))
end

compression_report(whole) = (original_support_vectors=Int(whole("original_support_vectors")),
    compared_samples=Int(whole("compared_rows")), changed_label_share=whole("changed_label_share"),
    score_rms_error=whole("score_rms_error"), score_max_error=whole("score_max_error"))

function problem_report(model::Model, problem::Int)
    part(field) = @value Float64 mercer_model_problem_report(model::Ptr{Handle},
        (problem - 1)::Csize_t, field::Cstring)
    return (iterations=Int(part("iterations")), primal_objective=part("primal_objective"),
        dual_objective=part("dual_objective"), margin=part("margin"),
        support_vectors=Int(part("support_vectors")), bounded=Int(part("bounded")),
        rho_or_epsilon=part("rho_or_epsilon"))
end

const SAMPLE_STATUSES = (:not_support, :unbounded, :bounded_correct, :bounded_wrong)

"""
    Mercer.sample_reports(model, problem=1) -> (; alpha, slack, status)

What became of each training sample in one of the [`Mercer.report`](@ref)'s problems. A status is
`:not_support`, `:unbounded`, `:bounded_correct` or `:bounded_wrong`.
"""
function sample_reports(model::Model, problem::Integer=1)
    problems = @value Float64 mercer_model_report(model::Ptr{Handle}, "problems"::Cstring)
    1 <= problem <= problems ||
        throw(ArgumentError("problem is $problem but must be from 1 to $(Int(problems))"))
    count = nsamples(model)
    alpha, slack, statuses = zeros(count), zeros(count), zeros(Int32, count)
    @call mercer_model_row_reports(model::Ptr{Handle}, (problem - 1)::Csize_t, alpha::Ptr{Cdouble},
        slack::Ptr{Cdouble}, statuses::Ptr{Int32}, count::Csize_t)
    return (; alpha, slack, status=[SAMPLE_STATUSES[status + 1] for status in statuses])
end

"""
    Mercer.feature_names(model) -> Vector{String}

The names of the table's columns that the model learnt from. It is empty if they had none.
"""
feature_names(model::Model) = @strings mercer_model_feature_names(model::Ptr{Handle})

"""
    Mercer.target_names(model) -> Vector{String}

The names of the model's targets. It is empty unless each sample had several.
"""
target_names(model::Model) = @strings mercer_model_target_names(model::Ptr{Handle})

"""
    Mercer.imputed_values(model) -> Vector{Float64}

What a missing number in each feature becomes. It is empty unless the model was fitted with `impute`.
"""
imputed_values(model::Model) = @vector Float64 mercer_model_imputed_values(model::Ptr{Handle})

function Base.show(io::IO, model::Model)
    print(io, "Model(", machine(model), ", ", length(support_indices(model)), " support vectors)")
end

function Base.show(io::IO, ::MIME"text/plain", model::Model)
    (; converged, kkt_violation, support_vectors, warnings, weights_only, approximate) = report(model)
    line(title, values...) = print(io, "\n  ", rpad("$title:", 17), values...)
    print(io, "Mercer.Model: ", machine(model))
    line("kernel", expression(make_fitted(model, nothing)))
    chosen = ["$name=$(repr(value))" for (name, value) in options(model) if name != :kernel]
    isempty(chosen) || line("options", join(chosen, ", "))
    isempty(model.classes.values) ||
        line("classes", repr(classes(model); context=:limit => true))
    line("support vectors",
        weights_only ? "none, as it has only its weights" : "$support_vectors of $(nsamples(model)) samples")
    approximate ? line("approximate", "true, with no certificate") :
        line("converged", converged, ", with a KKT violation of ", round(kkt_violation; sigdigits=3))
    foreach(warning -> line("warning", warning), warnings)
end
