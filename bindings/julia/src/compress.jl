# Smaller models: fewer support vectors, or only weights.

"""
    Mercer.compress(model, X; support_vectors=0, threads, progress) -> Model
    Mercer.compress(model) -> Model

A model with at most so many of the `support_vectors`, whose coefficients are fitted to the model's own
scores on `X`. Those samples should be like the ones to be predicted, and the training samples will do.
[`Mercer.report`](@ref) says that the result is `approximate`, and by how much.

A linear model can do without support vectors, and then needs no samples. It keeps only its
[weights](@ref Mercer.linear_weights), which changes no score beyond rounding.
"""
function compress(model::Model, X::Samples; support_vectors::Integer=0, threads=nothing, progress=nothing)
    support_vectors >= 0 ||
        throw(ArgumentError("support_vectors is $support_vectors but must be at least 0"))
    most = thread_count(threads)
    small = with_samples(model, X, progress) do handle, data
        @create model mercer_model_compress(handle::Ptr{Handle}, data::Ptr{Handle},
            support_vectors::Csize_t, most::Csize_t, progress_callback()::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})
    end
    warn(setdiff(warnings(small), warnings(model)))
    return smaller(model, small)
end

compress(model::Model) =
    smaller(model, @create(model, mercer_model_without_support_vectors(model::Ptr{Handle})))

smaller(model::Model, handle::Handle) = Model(handle, classes_of(model), model.kernel, new_objects(model, []))
