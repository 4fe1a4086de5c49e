# Julia's arrays as the library's data. A sample is a column here, and a row there.

const Samples = Union{AbstractMatrix,AbstractVector,NamedTuple}
const Labels = Union{AbstractVecOrMat,Nothing}
const Float = Union{Float32,Float64}
const Transposed = Union{Adjoint{<:Real,<:AbstractMatrix},Transpose{<:Real,<:AbstractMatrix}}

count_samples(X::AbstractVecOrMat) = size(X, ndims(X))
count_samples(@nospecialize(X::NamedTuple)) = isempty(X) ? 0 : length(first(X))

function check_length(@nospecialize(values), @nospecialize(X::Samples), what::String)
    count = count_samples(values)
    count == count_samples(X) && return
    hint = X isa AbstractMatrix ? ", one in each column" : ""
    throw(DimensionMismatch(
        "there are $count $what for $(count_samples(X)) samples$hint"))
end

# Objects are numbered from `first`.
data_handle(X::AbstractVector, first::Int) =
    @create data mercer_data_object_range(first::Csize_t, length(X)::Csize_t)
data_handle(X::AbstractMatrix, ::Int) = matrix_view(X, 2)

function data_handle(@nospecialize(X::NamedTuple), ::Int)
    table = @create table mercer_table_new()
    for at in 1:nfields(X)
        add_column(table, String(fieldname(typeof(X), at)), getfield(X, at))
    end
    data = @create data mercer_data_from_table(table::Ptr{Handle})
    finalize(table)
    return data
end

function add_column(table::Handle, name::String, @nospecialize(cells))
    cells isa AbstractVector || throw(ArgumentError("the table's $name is a $(typeof(cells)) but must be a vector"))
    if all(cell -> cell isa Union{Real,Missing}, cells)
        @call mercer_table_add_numbers(table::Ptr{Handle}, name::Cstring, with_nans(cells)::Ptr{Cdouble},
            length(cells)::Csize_t)
    else
        words = String[ismissing(cell) ? "" : string(cell) for cell in cells]
        @call mercer_table_add_categories(table::Ptr{Handle}, name::Cstring, words::Ptr{Cstring}, length(words)::Csize_t)
    end
end

with_nans(values::AbstractArray) = floats(Missing <: eltype(values) ? coalesce.(values, NaN) : values, "samples")

# As `data_handle`. If the fit or the model `imputes`, a dense matrix may have `missing` or NaN.
function data_handle(@nospecialize(X::Samples), first::Int, imputes::Bool)
    imputes && X isa AbstractMatrix && !issparse(X) || return data_handle(X, first)
    values = with_nans(X)::Matrix{Float64}
    features, samples = size(values)
    return keeping(@create(data, mercer_data_view_dense_f64_with_missing(pointer(values)::Ptr{Cdouble},
        samples::Csize_t, features::Csize_t, features::Cptrdiff_t, 1::Cptrdiff_t)), values)
end

# Views `X`, whose samples lie along `dimension`, and copies only what the library cannot read.
matrix_view(X::Transposed, dimension::Int) = matrix_view(parent(X), 3 - dimension)
matrix_view(X::PermutedDimsArray{<:Real,2,(2, 1)}, dimension::Int) =
    matrix_view(parent(X), 3 - dimension)

function matrix_view(X::AbstractMatrix, dimension::Int)
    X isa StridedMatrix{<:Float} && return dense_view(X, dimension)
    issparse(X) && return sparse_view(X isa SparseMatrixCSC ? X : sparse(X), dimension)
    return dense_view(floats(X, "samples"), dimension)
end

# A view of a transposed matrix is a transposed view, which has strides.
function matrix_view(X::SubArray{<:Real,2,<:Transposed,<:NTuple{2,AbstractRange}}, dimension::Int)
    return matrix_view(view(parent(parent(X)), reverse(parentindices(X))...), 3 - dimension)
end

function dense_view(X::StridedMatrix{T}, dimension::Int) where {T<:Float}
    samples, features = size(X, dimension), size(X, 3 - dimension)
    sample_step, feature_step = stride(X, dimension), stride(X, 3 - dimension)
    data = if T == Float64
        @create data mercer_data_view_dense_f64(pointer(X)::Ptr{T}, samples::Csize_t,
            features::Csize_t, sample_step::Cptrdiff_t, feature_step::Cptrdiff_t)
    else
        @create data mercer_data_view_dense_f32(pointer(X)::Ptr{T}, samples::Csize_t,
            features::Csize_t, sample_step::Cptrdiff_t, feature_step::Cptrdiff_t)
    end
    return keeping(data, X)
end

sparse_view(X::SparseMatrixCSC, dimension::Int) =
    sparse_view(SparseMatrixCSC{eltype(X),Int64}(X), dimension)

for (Index, suffix) in ((Int32, :i32), (Int64, :i64))
    csr, csc = Symbol(:mercer_data_view_csr_, suffix), Symbol(:mercer_data_view_csc_, suffix)
    arguments = :((offsets::Ptr{$Index}, indices::Ptr{$Index}, values::Ptr{Cdouble},
        size(X, dimension)::Csize_t, size(X, 3 - dimension)::Csize_t, nnz(X)::Csize_t, 1::Int32)).args
    @eval function sparse_view(X::SparseMatrixCSC{<:Any,$Index}, dimension::Int)
        offsets, indices, values = getcolptr(X), rowvals(X), floats(nonzeros(X), "samples")
        data = dimension == 2 ? @create(data, $csr($(arguments...))) :
               @create(data, $csc($(arguments...)))
        return keeping(data, X, values)
    end
end

# `values` as an array of Float64, which is itself if it is one.
floats(values::Array{Float64}, ::String) = values

function floats(values::AbstractArray, what::String)
    for value in values
        value isa Real || throw(ArgumentError("the $what must be numbers, but one is $(repr(value))"))
    end
    return copyto!(Array{Float64}(undef, size(values)), values)
end

# The value of the keyword `name`, which may have been given as `weights`.
function or_weights(name::Symbol, @nospecialize(value), @nospecialize(weights))
    isnothing(value) || isnothing(weights) || throw(ArgumentError("give $name or weights, which is its older name, but not both"))
    return isnothing(value) ? weights : value
end

function set_weights(data::Handle, X::Samples, weights::AbstractVector)
    check_length(weights, X, "weights")
    @call mercer_data_set_weights(data::Ptr{Handle}, floats(weights, "weights")::Ptr{Cdouble},
        length(weights)::Csize_t)
end

set_weights(::Handle, ::Samples, ::AbstractDict) =
    throw(ArgumentError("sample_weight has one number for each sample; for classes, give class_weight"))

function set_groups(data::Handle, X::Samples, groups::AbstractVector)
    check_length(groups, X, "groups")
    numbers = last(in_order(groups, "groups"))
    @call mercer_data_set_groups(data::Ptr{Handle}, numbers::Ptr{Int64}, length(numbers)::Csize_t)
end

function set_names(data::Handle, classes::Union{Vector{String},Nothing}, targets::Union{Vector{String},Nothing})
    isnothing(classes) ||
        @call mercer_data_set_class_names(data::Ptr{Handle}, classes::Ptr{Cstring}, length(classes)::Csize_t)
    isnothing(targets) ||
        @call mercer_data_set_target_names(data::Ptr{Handle}, targets::Ptr{Cstring}, length(targets)::Csize_t)
end

# Names for the targets that are the rows of `y`.
numbered(y::AbstractMatrix) = string.(1:size(y, 1))
