# Judging a fitted model on new samples: its metrics, and which features it depends on.

# Runs `body` on the library's model, its view of `X`, and the labels of `y`.
Base.@nospecializeinfer function with_labelled(body, @nospecialize(model::Model), @nospecialize(X::Samples),
        @nospecialize(y), @nospecialize(weights), @nospecialize(progress))
    classes, labels = labels_for(machine(model), X, y, encode)
    with_samples(model, X, progress) do handle, data
        isnothing(weights) || set_weights(data, X, weights)
        set_names(data, classes.names, y isa AbstractMatrix ? numbered(y) : nothing)
        body(handle, data, labels)
    end
end

"""
    Mercer.validate(model, X, y; sample_weight, threads, progress) -> NamedTuple

All that [`cross_validate`](@ref) gives, for a fitted model and samples that it has not seen. A label
that is no class of the model counts as wrong.
"""
function validate(model::Model, X::Samples, y::Labels=nothing; sample_weight=nothing, threads=nothing,
        progress=nothing)
    most = thread_count(threads)
    with_labelled(model, X, y, sample_weight, progress) do handle, data, labels
        found = @create validation mercer_model_validate(handle::Ptr{Handle}, data::Ptr{Handle},
            labels::Ptr{Cdouble}, length(labels)::Csize_t, most::Csize_t,
            progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
        read_validation(found, machine(model), classes_of(model))
    end
end

"""
    Mercer.importance(model, X, y; metric, repeats=5, seed=0, sample_weight, threads, progress) -> Vector

Rank the features by how much worse `metric` gets when each is shuffled among the samples, which the
model should not have been trained on. Each entry has a `feature`, which is a table's name for it or else
its position, its `importance`, and that figure's `standard_error`. The most important comes first.
"""
function importance(model::Model, X::Samples, y::Labels=nothing; metric=nothing, repeats::Integer=5,
        seed::Integer=0, sample_weight=nothing, threads=nothing, progress=nothing)
    most, name = thread_count(threads), isnothing(metric) ? C_NULL : library_name(metric)
    found = Matrix{Float64}(undef, 3, @value Int mercer_model_features(model::Ptr{Handle}))
    with_labelled(model, X, y, sample_weight, progress) do handle, data, labels
        @call mercer_model_importance(handle::Ptr{Handle}, data::Ptr{Handle}, labels::Ptr{Cdouble},
            length(labels)::Csize_t, name::Cstring, count_of(:repeats, repeats)::Csize_t, seed::UInt64, most::Csize_t,
            progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid}, found::Ptr{Cdouble}, length(found)::Csize_t)
    end
    names = feature_names(model)
    feature(position) = isempty(names) ? Int(position) + 1 : names[Int(position) + 1]
    return [(feature=feature(row[1]), importance=row[2], standard_error=row[3]) for row in eachcol(found)]
end
