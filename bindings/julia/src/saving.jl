# Mercer's model file, which every language reads, and Julia's own serialization.

"""
    Mercer.save(path_or_io, model)

Write the model in Mercer's own format, which C, C++, R and the command line read too. If writing to a
path fails, an earlier file there stays whole.

The format holds classes as numbers or text, and no callables or objects. `Serialization`, JLD2 and
BSON keep those too.
"""
save(path::AbstractString, model::Model) = @call mercer_model_save(model::Ptr{Handle}, path::Cstring)
save(io::IO, model::Model) = (write(io, to_bytes(model)); nothing)

"""
    Mercer.save_libsvm(path, model)

Write the model in LIBSVM's format, or say what that cannot hold. LIBSVM gives a tied vote to the first
class, so fit with `vote_ties=:first` for exactly the same labels.
"""
save_libsvm(path::AbstractString, model::Model) =
    @call mercer_model_save_libsvm(model::Ptr{Handle}, path::Cstring)

"""
    Mercer.save_liblinear(path, model)

Write a linear SVM's weights in LIBLINEAR's format, or say what that cannot hold. For more than two
classes, fit with `multiclass=:one_vs_all` or an all-in-one machine.
"""
save_liblinear(path::AbstractString, model::Model) =
    @call mercer_model_save_liblinear(model::Ptr{Handle}, path::Cstring)

"""
    Mercer.load(path_or_io; kernel, objects) -> Model

Read a model that any language saved, or a file of LIBSVM or LIBLINEAR at a path. Its classes are
`String`s if they were named, or else `Float64`s.

A kernel that has callables must be given again as `kernel`, and if it is over objects, so must the
vector of training `objects`. A callable that does not give the values that it gave in the fit is refused.
"""
load(path::AbstractString; keywords...) =
    loaded(@create(model, mercer_model_load(path::Cstring)); keywords...)
load(io::IO; keywords...) = loaded(from_bytes(read(io)); keywords...)

function loaded(handle::Handle; kernel=nothing, objects::Union{AbstractVector,Nothing}=nothing)
    needs_kernel = @value Bool mercer_model_needs_kernel(handle::Ptr{Handle})
    numbers = needs_kernel ? support_numbers(handle) : Int[]
    if isempty(numbers)
        isnothing(objects) || throw(ArgumentError("the model's kernel is not over objects"))
    elseif !isnothing(kernel) && (isnothing(objects) || length(objects) <= maximum(numbers))
        throw(ArgumentError("the model's kernel is over objects, so give all that it was trained on"))
    end
    isnothing(kernel) || (kernel = as_kernel(kernel, !isempty(numbers)))

    labels = @vector Float64 mercer_model_classes(handle::Ptr{Handle})
    names = @strings mercer_model_class_names(handle::Ptr{Handle})
    classes = isempty(names) ? Classes(labels, labels, nothing) : Classes(names, labels, names)
    return Model(with_kernel(handle, kernel, Objects(objects)), classes, kernel, Objects(objects))
end

# What is serialized for each owner, and how it becomes one again. Saved files depend on these parts, and
# on the fields of the plain structs among them and around them, such as `Classes` and `SVM`.

parts(kernel::KernelFunction) = (kernel.make, kernel.arguments)
restore(::Type{KernelFunction}, make, arguments) = KernelFunction(make, arguments...)

parts(model::Model) = (model.bytes, model.classes, model.kernel, model.objects)
restore(type::Type{<:Model}, bytes, classes, kernel, objects) =
    type(with_kernel(from_bytes(bytes), kernel, objects), bytes, classes, kernel, objects)

parts(predictor::Predictor) = (predictor.model,)
restore(::Type{<:Predictor}, model) = Predictor(model)

parts(calibrator::Calibrator) = (calibrator.bytes, calibrator.classes)
restore(type::Type{<:Calibrator}, bytes, classes) = type(calibrator_from_bytes(bytes), bytes, classes)

function Serialization.serialize(serializer::AbstractSerializer, owner::Owner)
    Serialization.serialize_type(serializer, typeof(owner))
    serialize(serializer, parts(owner))
end

Serialization.deserialize(serializer::AbstractSerializer, type::Type{<:Owner}) =
    restore(type, deserialize(serializer)...)
