# Labels of any type, as the library's numbers.
#
# Only the pass over all samples is compiled for the labels' type, which keeps a first call short.

# The distinct values in order of first appearance, and each sample's position among them.
function as_they_appear(values::AbstractVector{T}, what::String) where {T}
    found, position = T[], Dict{T,Int}()
    at = Int[get!(() -> length(push!(found, value)), position, value) for value in values]
    any(ismissing, found) && throw(ArgumentError("some of the $what are missing"))
    return found, at
end

# The same, with the distinct values rising, or in the order of their text if they have no other.
function in_order(values::AbstractVector, what::String)
    found, at = as_they_appear(values, what)
    order = rising(Vector{Any}(found))
    return found[order], invperm(order)[at]
end

function rising(values::Vector{Any})
    try
        return sortperm(values; alg=MergeSort)
    catch cause
        cause isa MethodError || rethrow()
        return sortperm(Any[repr(value) for value in values]; alg=MergeSort)
    end
end

# Each value's position among `classes`.
function positions(@nospecialize(values::AbstractVector), @nospecialize(classes::AbstractVector))
    position = Dict{Any,Int}(class => i for (i, class) in enumerate(Vector{Any}(classes)))
    unknown(value) = throw(ArgumentError("$(repr(value)) is not one of the classes"))
    found, at = as_they_appear(values, "labels")
    return Int[get(() -> unknown(value), position, value) for value in Vector{Any}(found)][at]
end

# A classifier's classes, and for each the library's label, rising. Only counted classes have `names`.
struct Classes{T}
    values::Vector{T}
    labels::Vector{Float64}
    names::Union{Vector{String},Nothing}
end

const NO_CLASSES = Classes(Float64[], Float64[], nothing)

# A class of a model that has several targets. The model's type then says that `predict` gives a matrix.
struct PerTarget{T}
    value::T
end

per_target(classes::Classes{T}) where {T} =
    Classes(PerTarget{T}[PerTarget{T}(value) for value in classes.values], classes.labels, classes.names)

# The classes among `y`, and each sample's label. A number is its own label, so that other languages
# read it from the model's file.
function encode(y::AbstractVector)
    values, at = in_order(y, "labels")
    are_numbers = all(value -> value isa Real && (Float64(value) == value || isnan(value)), values)
    classes = are_numbers ? Classes(values, Vector{Float64}(values), nothing) : counted(values)
    return classes, classes.labels[at]
end

counted(values::Vector) =
    Classes(values, collect(0.0:(length(values) - 1)), names_of(Vector{Any}(values)))

function names_of(values::Vector{Any})
    as_c_string(name) = isvalid(name) && !occursin('\0', name) ? name : escape_string(name)
    names = String[as_c_string(String(string(value))::String) for value in values]
    return allunique(names) ? names : ["$i: $name" for (i, name) in enumerate(names)]
end

position_of(classes::Classes, label::Float64) = searchsortedfirst(classes.labels, label; lt=<)

# Those of `classes` that have these labels. A fit leaves out a class whose samples have no weight.
function only_labels(classes::Classes, labels::Vector{Float64})
    kept = [position_of(classes, label) for label in labels]
    names = isnothing(classes.names) ? nothing : classes.names[kept]
    return Classes(classes.values[kept], labels, names)
end

# The class of a predicted label. Without classes, that is the prediction itself.
decode(classes::Classes{T}, label::Float64) where {T} =
    isempty(classes.values) ? label::T : classes.values[position_of(classes, label)]
decode(classes::Classes{T}, labels::Vector{Float64}) where {T} =
    T[decode(classes, label) for label in labels]
