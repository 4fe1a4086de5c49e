# Cross-validation, and tuning by it.

"""
    Mercer.metrics() -> Vector{Symbol}

The metrics of [`cross_validate`](@ref) and [`tune`](@ref). Lower is better for `:log_loss`, `:mse` and
`:mae`, and higher for the rest.
"""
metrics() = julia_name.(@strings mercer_metric_names())

# The library's two arguments: how many folds to draw, or else each sample's fold.
function fold_arguments(folds::Integer, ::Samples)
    folds >= 2 || throw(ArgumentError("folds is $folds but must be at least 2"))
    return Int(folds), C_NULL
end

function fold_arguments(folds::AbstractVector, X::Samples)
    check_length(folds, X, "folds")
    return 0, last(in_order(folds, "folds"))
end

"""
    cross_validate(X, y; folds=5, progress, keywords...) -> NamedTuple

Predict each fold by a fit on the others, with the keywords of [`fit`](@ref). Scaling and calibration
never see a held-out sample.

`folds` is a number of stratified folds, which are drawn by `seed` and keep `groups` whole, or a vector
with each sample's fold. The result has:

- `metrics`, such as `metrics.accuracy`, of all the predictions together, and `fold_metrics` of each fold;
- `predictions`, `scores` and, with `calibration`, `probabilities` for each sample;
- `folds`, each sample's fold, counting from 1;
- `classes`, and `confusion`, the samples' weight by true class (down) and predicted class (across);
- `converged`, whether every fit did.

A sample of weight 0 has a `missing` prediction and fold. What a machine does not have is `nothing`.
"""
function cross_validate(X::Samples, y::AbstractVector; folds=5, progress=nothing, keywords...)
    return cross_validate(Problem(X, y, keywords), fold_arguments(folds, X)..., progress)
end

function cross_validate(problem::Problem, count::Int, fold_of, @nospecialize(progress))
    (; params, data, labels) = problem
    found = solving(problem, progress) do
        @create validation mercer_cross_validate(params::Ptr{Handle}, data::Ptr{Handle},
            labels::Ptr{Cdouble}, length(labels)::Csize_t, count::Csize_t, fold_of::Ptr{Int64},
            progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
    end
    warn(@strings mercer_validation_warnings(found::Ptr{Handle}))

    names = @strings mercer_validation_metrics(found::Ptr{Handle})
    by_metric(f) = named_tuple(julia_name.(names), map(f, names))
    outputs(output) = reshape(@vector(Float64,
        mercer_validation_predictions(found::Ptr{Handle}, output::Int32)), :, length(labels))
    classes = only_labels(problem.classes, @vector Float64 mercer_validation_classes(found::Ptr{Handle}))
    classifies = !isempty(classes.values)
    is_calibrated = classifies &&
        @strings(mercer_params_option(params::Ptr{Handle}, "calibration"::Cstring)) != ["none"]
    return (
        metrics=by_metric(name -> @value Float64 mercer_validation_score(found::Ptr{Handle}, name::Cstring)),
        fold_metrics=by_metric(
            name -> @vector Float64 mercer_validation_fold_scores(found::Ptr{Handle}, name::Cstring)),
        predictions=[isnan(label) ? missing : decode(classes, label) for label in vec(outputs(LABELS))],
        scores=outputs(SCORES),
        probabilities=is_calibrated ? outputs(PROBABILITIES) : nothing,
        folds=[fold < 0 ? missing : fold + 1 for fold in @vector Int64 mercer_validation_folds(found::Ptr{Handle})],
        classes=classifies ? classes.values : nothing,
        confusion=classifies ? confusion(found, length(classes.values)) : nothing,
        converged=@value(Bool, mercer_validation_converged(found::Ptr{Handle})))
end

confusion(found::Handle, classes::Int) = permutedims(
    reshape(@vector(Float64, mercer_validation_confusion(found::Ptr{Handle})), classes, classes))

named_tuple(names::Vector{Symbol}, values::Vector) = NamedTuple{Tuple(names)}(Tuple(values))

"""
    Mercer.Trial

One point of a search: the `options` that the search chose, its `score` (`NaN` if it has none), its
`fold_scores`, the held-out `samples` that it was scored on, whether those are all (`complete`), whether
its fits `converged`, and the `error` that ended it, or `nothing`.
"""
struct Trial
    options::NamedTuple
    score::Float64
    fold_scores::Vector{Float64}
    samples::Int
    complete::Bool
    converged::Bool
    error::Union{String,Nothing}
end

Base.show(io::IO, trial::Trial) =
    print(io, "Trial(", trial.options, ": ", something(trial.error, trial.score), ")")

"""
    Mercer.Tuning

What [`tune`](@ref) found: the `best` options, the `model` that they give on all the samples, and their
`score` by `metric`, which the `note` explains is optimistic. `trials` has a [`Mercer.Trial`](@ref) for
each point, and `complete` is false if the search was ended early.
"""
struct Tuning
    model::Model
    best::NamedTuple
    score::Float64
    metric::Symbol
    note::String
    trials::Vector{Trial}
    complete::Bool
end

function Base.show(io::IO, ::MIME"text/plain", tuning::Tuning)
    println(io, "Mercer.Tuning: ", length(tuning.trials), " trials", tuning.complete ? "" : ", ended early")
    println(io, "  best: ", tuning.best)
    println(io, "  ", tuning.metric, ": ", round(tuning.score; sigdigits=5))
    print(io, "  ", tuning.note)
end

"""
    tune(X, y; grid, metric, folds=5, progress, keywords...) -> Tuning

Find the options that cross-validate best, and fit them on all the samples. The keywords of
[`fit`](@ref) hold for every point, and `folds` is as in [`cross_validate`](@ref).

Without a `grid`, the search chooses those of `scale`, `gamma`, `C`, `nu` and `epsilon` that apply and
are not given, and drops hopeless points early. A `grid` such as `(C=[1, 10], kernel=[:rbf, :linear])`
lists values of any options or of `machine`, and every combination is scored on every fold.

`metric` is one of [`Mercer.metrics()`](@ref Mercer.metrics): by default `:accuracy`, or `:mse` in
regression. `max_seconds` is the budget of the whole search. If that, `progress` or Ctrl-C ends it once
some point has a score, the best so far is fitted.

# Example
```julia
(; model, best, score) = tune(X, y)
```
"""
function tune(X::Samples, y::AbstractVector; grid=(;), metric=nothing, folds=5, progress=nothing,
        keywords...)
    axes = Pair{Symbol,Vector{Any}}[]
    for (name, values) in (grid isa NamedTuple ? pairs(grid) : grid)
        push!(axes, Symbol(name) => grid_values(Symbol(name), values, X isa AbstractVector))
    end
    options = Dict{Symbol,Any}(keywords)
    # The machine decides whether the labels are classes.
    for (name, values) in axes
        name == :machine && get!(options, :machine, first(values))
    end
    return tune(Problem(X, y, options), axes, metric, fold_arguments(folds, X)..., progress)
end

function grid_values(name::Symbol, values, over_objects::Bool)
    values isa Union{AbstractArray,Tuple} && !isempty(values) ||
        throw(ArgumentError("the grid's $name is $(repr(values)) but must list some values"))
    return Any[name == :kernel ? as_kernel(value, over_objects) : value for value in vec(collect(values))]
end

add_value(search::Handle, ::String, kernel::KernelFunction) =
    @call mercer_search_add_kernel(search::Ptr{Handle}, kernel::Ptr{Handle})
add_value(search::Handle, name::String, value) =
    @call mercer_search_add_str(search::Ptr{Handle}, name::Cstring, option_text(name, value)::Cstring)

function tune(problem::Problem, axes::Vector, metric, count::Int, fold_of, @nospecialize(progress))
    (; data, labels) = problem
    search = keeping(@create(search, mercer_search_new(problem.params::Ptr{Handle})), problem, axes)
    isnothing(metric) || @call mercer_search_set_metric(search::Ptr{Handle}, library_name(metric)::Cstring)
    for (name, values) in axes, value in values
        add_value(search, library_name(name), value)
    end

    outcome = Ref{Handle}()
    try
        # The library keeps its best so far only when it is the progress callback that cancels.
        serving(problem.objects, progress; interrupts_kernels=false) do
            outcome[] = @create tuning mercer_tune(search::Ptr{Handle}, data::Ptr{Handle},
                labels::Ptr{Cdouble}, length(labels)::Csize_t, count::Csize_t, fold_of::Ptr{Int64},
                progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
        end
    catch cause
        cause isa InterruptException && isassigned(outcome) || rethrow()
    end
    found = outcome[]
    figure(field) = @value Float64 mercer_tuning_report(found::Ptr{Handle}, field::Cstring)
    words(field) = @strings mercer_tuning_describe(found::Ptr{Handle}, field::Cstring)
    warn(words("warnings"))

    kernels = KernelFunction[kernel for (name, values) in axes if name == :kernel for kernel in values]
    trials, winner = read_trials(found, Int(figure("trials")), kernels), Int(figure("best"))
    best = trials[winner + 1].options
    params = keeping(@create(params, mercer_tuning_trial_params(found::Ptr{Handle}, winner::Csize_t)), search)
    kernel = get(best, :kernel, problem.kernel)
    model = solve(Problem(params, data, labels, problem.classes, kernel, problem.objects), nothing)
    return Tuning(model, best, figure("score"), julia_name(only(words("metric"))), only(words("note")),
        trials, figure("complete") == 1)
end

function read_trials(found::Handle, count::Int, kernels::Vector{KernelFunction})
    seen = Dict{Vector{String},Int}()
    return map(0:(count - 1)) do trial
        figure(field) =
            @value Float64 mercer_tuning_trial_report(found::Ptr{Handle}, trial::Csize_t, field::Cstring)
        words(field) =
            @strings mercer_tuning_trial_describe(found::Ptr{Handle}, trial::Csize_t, field::Cstring)
        chosen, error = words("options"), words("error")
        repeats = seen[chosen] = get(seen, chosen, 0) + 1
        names, texts = chosen[1:2:end], chosen[2:2:end]
        values = Any[trial_value(name, text, kernels, repeats) for (name, text) in zip(names, texts)]
        Trial(named_tuple(julia_name.(names), values), figure("score"),
            @vector(Float64, mercer_tuning_trial_fold_scores(found::Ptr{Handle}, trial::Csize_t)),
            Int(figure("rows")), figure("complete") == 1, figure("converged") == 1,
            isempty(error) ? nothing : only(error))
    end
end

function trial_value(name::String, text::String, kernels::Vector{KernelFunction}, repeats::Int)
    name == "machine" && return julia_name(text)
    name == "kernel" || return option_value(name, [text])
    # Callables have the same text, but trials that differ in nothing else come in the grid's order.
    alike = filter(kernel -> string(kernel) == text, kernels)
    return alike[min(repeats, end)]
end
