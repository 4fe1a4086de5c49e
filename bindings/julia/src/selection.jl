# Cross-validation, and tuning by it.

"""
    Mercer.metrics() -> Vector{Symbol}

The metrics of [`cross_validate`](@ref) and [`tune`](@ref). Lower is better for `:log_loss`, `:mse`,
`:mae` and `:cost`, and higher for the rest.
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
    cross_validate(X, y; folds=5, repeats=1, progress, keywords...) -> NamedTuple

Predict each fold by a fit on the others, with the keywords of [`fit`](@ref). Imputation, scaling and
calibration never see a held-out sample. `:one_class` and `:density` need no `y`, but are judged by it.

`folds` is a number of stratified folds, which are drawn by `seed` and keep `groups` whole, or a vector
with each sample's fold. With `repeats` they are drawn several times; the metrics are then of all the
repeats, and the predictions of the first. The result has:

- `metrics`, such as `metrics.accuracy`, of all the predictions together, and `fold_metrics` of each fold;
- `predictions`, `scores` and, with `calibration`, `probabilities` for each sample;
- `folds`, each sample's fold, counting from 1;
- `classes`, and `confusion`, the samples' weight by true class (down) and predicted class (across);
- `converged`, whether every fit did;
- `positive_class`, and its `curve`: the `threshold`, `false_positive_rate`, `recall` and `precision`;
- `intervals`, for a regression with `interval`. A density has its logarithms as `scores`.

A sample of weight 0 has a `missing` prediction and fold. What a machine does not have is `nothing`.
"""
function cross_validate(X::Samples, y::Labels=nothing; folds=5, repeats::Integer=1, progress=nothing, keywords...)
    return cross_validate(Problem(X, y, keywords), fold_arguments(folds, X)..., progress, count_of(:repeats, repeats),
        get(keywords, :machine, isnothing(y) ? :one_class : :c_svc))
end

count_of(name::Symbol, count::Integer) =
    count >= 1 ? Int(count) : throw(ArgumentError("$name is $count but must be at least 1"))

function cross_validate(problem::Problem, count::Int, fold_of, @nospecialize(progress), repeats::Int, machine::Name)
    (; params, data, labels) = problem
    found = solving(problem, progress) do
        @create validation mercer_cross_validate_repeated(params::Ptr{Handle}, data::Ptr{Handle},
            labels::Ptr{Cdouble}, length(labels)::Csize_t, count::Csize_t, fold_of::Ptr{Int64},
            repeats::Csize_t, progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
    end
    return read_validation(found, machine, problem.classes)
end

# A classifier's labels are among the `known` classes.
function read_validation(found::Handle, machine::Name, @nospecialize(known::Classes))
    warn(@strings mercer_validation_warnings(found::Ptr{Handle}))
    names = @strings mercer_validation_metrics(found::Ptr{Handle})
    by_metric(f) = named_tuple(julia_name.(names), map(f, names))
    folds = @vector Int64 mercer_validation_folds(found::Ptr{Handle})
    outputs(output) = reshape(@vector(Float64,
        mercer_validation_predictions(found::Ptr{Handle}, output::Int32)), :, length(folds))
    labels = @vector Float64 mercer_validation_classes(found::Ptr{Handle})
    classes = task(machine) == :classification ? only_labels(known, labels) : Classes(labels, labels, nothing)
    is_density = library_name(machine) == "density"
    predicted = is_density ? nothing : outputs(LABELS)
    is_several = !is_density && size(predicted, 1) > 1
    decoded(label) = isnan(label) ? missing : decode(classes, label)
    positive = @value Int64 mercer_validation_positive_class(found::Ptr{Handle})
    return (
        metrics=by_metric(name -> @value Float64 mercer_validation_score(found::Ptr{Handle}, name::Cstring)),
        fold_metrics=by_metric(
            name -> @vector Float64 mercer_validation_fold_scores(found::Ptr{Handle}, name::Cstring)),
        predictions=is_density ? nothing : [decoded(label) for label in (is_several ? predicted : vec(predicted))],
        scores=outputs(is_density ? LOG_DENSITIES : SCORES),
        probabilities="log-loss" in names ? outputs(PROBABILITIES) : nothing,
        folds=[fold < 0 ? missing : fold + 1 for fold in folds],
        classes=isempty(labels) ? nothing : classes.values,
        confusion="mcc" in names ? confusion(found, length(labels)) : nothing,
        converged=@value(Bool, mercer_validation_converged(found::Ptr{Handle})),
        positive_class=positive < 0 ? nothing : classes.values[positive + 1],
        curve=positive < 0 || is_several ? nothing : curve(found, positive),
        intervals="coverage" in names ? outputs(INTERVALS) : nothing)
end

const Validation = NamedTuple{(:metrics, :fold_metrics, :predictions, :scores, :probabilities, :folds, :classes,
    :confusion, :converged, :positive_class, :curve, :intervals)}

function Base.show(io::IO, ::MIME"text/plain", found::Validation)
    folds = maximum(skipmissing(found.folds))
    print(io, folds == 1 ? "Validation" : "$folds-fold cross-validation", " on ", count(!ismissing, found.folds),
        " samples", found.converged ? "" : ", in which a fit did not converge")
    for (name, score) in pairs(found.metrics)
        print(io, "\n  ", rpad("$name:", 19), round(score; sigdigits=5))
    end
    isnothing(found.positive_class) || print(io, "\n  the positive class is ", repr(found.positive_class))
    print(io, "\n  fields: ", join((name for (name, value) in pairs(found) if !isnothing(value)), ", "))
end

function curve(found::Handle, class::Int)
    points = reshape(@vector(Float64, mercer_validation_curve(found::Ptr{Handle}, class::Csize_t)), 4, :)
    return (threshold=points[1, :], false_positive_rate=points[2, :], recall=points[3, :], precision=points[4, :])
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
    Mercer.NestedTuning

What [`tune`](@ref) found with `outer_folds`: all that a [`Mercer.Tuning`](@ref) has, and the `outer_score`, which
is not optimistic, with its `outer_standard_error` and `outer_fold_scores`.
"""
struct NestedTuning
    tuning::Tuning
    outer_score::Float64
    outer_standard_error::Float64
    outer_fold_scores::Vector{Float64}
end

Base.propertynames(::NestedTuning) = (fieldnames(Tuning)..., fieldnames(NestedTuning)...)
Base.getproperty(nested::NestedTuning, name::Symbol) =
    getfield(hasfield(NestedTuning, name) ? nested : getfield(nested, :tuning), name)

function Base.show(io::IO, mime::MIME"text/plain", nested::NestedTuning)
    show(io, mime, nested.tuning)
    print(io, "\n  outer score: ", round(nested.outer_score; sigdigits=5), ", with a standard error of ",
        round(nested.outer_standard_error; sigdigits=2))
end

"""
    tune(X, y; grid, metric, folds=5, repeats=1, outer_folds, search_rest, search_threshold, progress, keywords...)

Find the options that cross-validate best, and fit them on all the samples. The keywords of
[`fit`](@ref) hold for every point, and `folds` and `repeats` are as in [`cross_validate`](@ref).

Without a `grid`, the search chooses those of `scale`, `gamma`, `C`, `nu` and `epsilon` that apply and
are not given, and drops hopeless points early. A `grid` such as `(C=[1, 10], kernel=[:rbf, :linear])`
lists values of any options or of `machine`, and every combination is scored on every fold. With
`search_rest=true`, the other options are searched automatically at each of its points.

`search_threshold=true` chooses the threshold between two classes too. `outer_folds` repeats the whole search
without each of so many folds, and gives a [`Mercer.NestedTuning`](@ref) in place of a [`Mercer.Tuning`](@ref).

`metric` is one of [`Mercer.metrics()`](@ref Mercer.metrics): by default `:accuracy`, or `:mse` in
regression. `max_seconds` is the budget of the whole search. If that, `progress` or Ctrl-C ends it once
some point has a score, the best so far is fitted.

# Example
```julia
(; model, best, score) = tune(X, y)
```
"""
function tune(X::Samples, y::Labels=nothing; grid=(;), metric=nothing, folds=5, repeats::Integer=1, outer_folds=nothing,
        search_rest::Bool=false, search_threshold::Bool=false, progress=nothing, keywords...)
    axes = Pair{Symbol,Vector{Any}}[]
    for (name, values) in (grid isa NamedTuple ? pairs(grid) : grid)
        push!(axes, Symbol(name) => grid_values(Symbol(name), values, X isa AbstractVector))
    end
    options = Dict{Symbol,Any}(keywords)
    # The machine decides whether the labels are classes.
    for (name, values) in axes
        name == :machine && get!(options, :machine, first(values))
    end
    settings = Dict{Symbol,Int}(:repeats => count_of(:repeats, repeats), :search_rest => search_rest,
        :search_threshold => search_threshold)
    isnothing(outer_folds) || (settings[:outer_folds] = count_of(:outer_folds, outer_folds))
    has_strings = any(axis -> axis.first == :kernel && any(takes_strings, axis.second), axes)
    problem = Problem(X, y, options; imputes=any(axis -> axis.first == :impute, axes), has_strings)
    return tune(problem, axes, metric, settings, fold_arguments(folds, X)..., progress)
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

function tune(problem::Problem, axes::Vector, metric, settings::Dict{Symbol,Int}, count::Int, fold_of,
        @nospecialize(progress))
    (; data, labels) = problem
    search = keeping(@create(search, mercer_search_new(problem.params::Ptr{Handle})), problem, axes)
    isnothing(metric) || @call mercer_search_set_metric(search::Ptr{Handle}, library_name(metric)::Cstring)
    for (name, values) in axes, value in values
        add_value(search, library_name(name), value)
    end
    for (name, value) in settings
        @call mercer_search_set(search::Ptr{Handle}, library_name(name)::Cstring, value::Csize_t)
    end
    early = @strings mercer_search_warnings(search::Ptr{Handle}, data::Ptr{Handle}, labels::Ptr{Cdouble},
        length(labels)::Csize_t)
    warn(early)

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
    warn(setdiff(words("warnings"), early))

    kernels = KernelFunction[kernel for (name, values) in axes if name == :kernel for kernel in values]
    trials, winner = read_trials(found, Int(figure("trials")), kernels), Int(figure("best"))
    best = trials[winner + 1].options
    params = keeping(@create(params, mercer_tuning_trial_params(found::Ptr{Handle}, winner::Csize_t)), search)
    kernel = get(best, :kernel, problem.kernel)
    model = solve(Problem(params, data, labels, problem.classes, kernel, problem.objects), nothing)
    tuning = Tuning(model, best, figure("score"), julia_name(only(words("metric"))), only(words("note")),
        trials, figure("complete") == 1)
    haskey(settings, :outer_folds) || return tuning
    return NestedTuning(tuning, figure("outer_score"), figure("outer_standard_error"),
        @vector Float64 mercer_tuning_outer_fold_scores(found::Ptr{Handle}))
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
