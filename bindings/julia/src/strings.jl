# Strings as data, for the kernels that compare them.

# A vector whose strings the library itself compares, so that they are neither objects nor levels.
struct Strings <: AbstractVector{String}
    cells::Vector{String}
end

Base.size(strings::Strings) = size(strings.cells)
Base.getindex(strings::Strings, at::Int) = strings.cells[at]

function as_strings(@nospecialize(cells::AbstractVector))
    for cell in cells
        cell isa AbstractString ||
            throw(ArgumentError("the kernel compares strings, but a sample is $(repr(cell))"))
    end
    return Strings(String[String(cell) for cell in cells])
end

data_handle(X::Strings, ::Int) =
    @create data mercer_data_from_strings(X.cells::Ptr{Cstring}, length(X)::Csize_t)

add_column(table::Handle, name::String, X::Strings) =
    @call mercer_table_add_strings(table::Ptr{Handle}, name::Cstring, X.cells::Ptr{Cstring}, length(X)::Csize_t)

takes_strings(::Nothing) = false
takes_strings(kernel) = @value Bool mercer_kernel_takes_strings(kernel::Ptr{Handle})

# `X` with its strings marked. In a table they are the column of this `name`, or else the only one of text.
with_strings(@nospecialize(X::AbstractVector), ::Nothing) = as_strings(X)
with_strings(@nospecialize(X::AbstractMatrix), ::Nothing) = X
with_strings(@nospecialize(X::AbstractVecOrMat), name) =
    throw(ArgumentError("strings is $(repr(name)), but only a table has columns with names"))

function with_strings(@nospecialize(X::NamedTuple), name)
    texts = [key for (key, cells) in pairs(X) if any(cell -> cell isa AbstractString, cells)]
    isnothing(name) && length(texts) != 1 && throw(ArgumentError(
        "the kernel compares strings, and the table has $(length(texts)) columns of text; name one with `strings`"))
    key = isnothing(name) ? only(texts) : Symbol(name)
    haskey(X, key) || throw(ArgumentError("the table has no column $(repr(key)) for the strings"))
    return merge(X, NamedTuple{(key,)}((as_strings(X[key]),)))
end

# `X` as a `kernel` is to see it.
seen_by(kernel, @nospecialize(X::Samples)) = takes_strings(kernel) ? with_strings(X, nothing) : X

string_column(model) = get(@strings(mercer_model_string_column(model::Ptr{Handle})), 1, nothing)

# New samples `X` as a model's `handle` is to see them.
function seen_by_model(handle::Handle, @nospecialize(X::Samples))
    kernel = @create kernel mercer_model_kernel(handle::Ptr{Handle})
    is_taken = takes_strings(kernel)
    finalize(kernel)
    return is_taken ? with_strings(X, X isa NamedTuple ? string_column(handle) : nothing) : X
end
