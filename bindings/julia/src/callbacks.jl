# Julia code that runs inside a call to the library: kernels, progress reports and Ctrl-C.
#
# Nothing may be thrown across the library's frames. So signals wait while it runs, each callback
# catches what it throws and cancels the call, and `serving` throws that once the call has returned.

# The library knows objects by number: those in `known`, and then `given`, numbered from `first`.
struct Objects
    known::Dict{Int,Any}
    first::Int
    given::AbstractVector
end

Objects(X, known::Dict{Int,Any}=Dict{Int,Any}(), first::Int=0) =
    Objects(known, first, X isa AbstractVector ? X : [])

function Base.getindex(objects::Objects, number::Integer)
    number < objects.first && return objects.known[number]
    return objects.given[begin + Int(number) - objects.first]
end

# The state of one call. It lives in the calling task, so that tasks can share a kernel or a model.
mutable struct Call
    const objects::Objects
    const progress::Any
    const interrupts_kernels::Bool
    thrown::Union{Some{Any},Nothing}
end

# Runs `body`, whose calls to the library may call back. Unless it `interrupts_kernels`, Ctrl-C waits for
# the next report of progress.
function serving(body::F, objects::Objects, @nospecialize(progress=nothing);
        interrupts_kernels::Bool=true) where {F}
    call, task = Call(objects, progress, interrupts_kernels, nothing), current_task()
    # A callback that yields must resume on this thread, where the library has its own state.
    was_sticky, task.sticky = task.sticky, true
    result = try
        disable_sigint(() -> task_local_storage(body, Call, call))
    catch
        isnothing(call.thrown) && rethrow()
    finally
        task.sticky = was_sticky
    end
    isnothing(call.thrown) || throw(something(call.thrown))
    return result
end

# Runs a callback's `body`, which returns false to cancel. A waiting Ctrl-C is raised here.
function guarded(body; is_kernel::Bool=true)::Int32
    call = task_local_storage(Call)::Call
    isnothing(call.thrown) || return CANCELLED
    try
        outcome = is_kernel && !call.interrupts_kernels ? body(call) : reenable_sigint(() -> body(call))
        return outcome === false ? CANCELLED : OK
    catch exception
        call.thrown = Some{Any}(exception)
        return CANCELLED
    end
end

function on_progress(::Ptr{Cvoid}, fraction, kkt_violation, iterations, seconds)
    guarded(is_kernel=false) do call
        isnothing(call.progress) ||
            call.progress((; fraction, kkt_violation, iterations=Int(iterations), seconds))
    end
end

progress_callback() =
    @cfunction(on_progress, Int32, (Ptr{Cvoid}, Cdouble, Cdouble, UInt64, Cdouble))

# The user's function, at an address that the library can hand back.
mutable struct Boxed
    const f::Any
end

# The user's function gets copies, which it may keep: the library's memory is gone after the callback.
borrowed(pointer::Ptr, size...) = unsafe_wrap(Array, pointer, Int.(size))
vectors(f, pointer::Ptr, features, count) =
    map(x -> argument_for(f, copy(x)), eachcol(borrowed(pointer, features, count)))

# A kernel `f` that takes samples whose elements are `T`s. It gets the library's Float64s instead for a
# pair that has other values, as new data may.
struct WithElementType{T,F}
    f::F
end

# A sample, and the same as a vector of `T` if that holds its values exactly.
struct Converted{T}
    floats::Vector{Float64}
    own::Union{Vector{T},Nothing}
end

holds(T::Type{<:AbstractFloat}, value::Float64) = T(value) == value
# A larger integer may have been rounded on its way here.
holds(T::Type{<:Integer}, value::Float64) =
    isinteger(value) && abs(value) < maxintfloat() && typemin(T) <= value <= typemax(T)

argument_for(f, x::Vector{Float64}) = x
argument_for(::WithElementType{T}, x::Vector{Float64}) where {T} =
    Converted{T}(x, all(value -> holds(T, value), x) ? Vector{T}(x) : nothing)

function (kernel::WithElementType)(x::Converted, z::Converted)
    a, b = x.own, z.own
    return isnothing(a) || isnothing(b) ? kernel.f(x.floats, z.floats) : kernel.f(a, b)
end

# The loop is compiled for the user's function, so that only a block costs a dynamic dispatch.
function fill_pairs!(out::Matrix{Float64}, f::F, left::Vector, right::Vector) where {F}
    for (i, x) in enumerate(left), (j, z) in enumerate(right)
        out[j, i] = f(x, z)
    end
end

function on_samples(box::Boxed, left, nleft, right, nright, features, out)
    guarded() do _
        fill_pairs!(borrowed(out, nright, nleft), box.f, vectors(box.f, left, features, nleft),
            vectors(box.f, right, features, nright))
    end
end

function on_objects(box::Boxed, left, nleft, right, nright, out)
    guarded() do call
        objects(numbers, count) = [call.objects[number] for number in borrowed(numbers, count)]
        fill_pairs!(borrowed(out, nright, nleft), box.f, objects(left, nleft), objects(right, nright))
    end
end

function on_blocks(box::Boxed, left, nleft, right, nright, features, out)
    guarded() do _
        block = box.f(copy(borrowed(right, features, nright)), copy(borrowed(left, features, nleft)))
        copy_exactly!(borrowed(out, nright, nleft), block, "the kernel's block")
    end
end

function on_features(box::Boxed, x, features, out, width)
    guarded() do _
        mapped = box.f(copy(borrowed(x, features)))
        copy_exactly!(borrowed(out, width), mapped isa Real ? [mapped] : mapped, "the feature vector")
    end
end

function copy_exactly!(out::Array{Float64}, values, what::String)
    size(values) == size(out) ||
        throw(DimensionMismatch("$what has size $(size(values)) but must have size $(size(out))"))
    copyto!(out, values)
end

samples_callback() = @cfunction(on_samples, Int32,
    (Ref{Boxed}, Ptr{Cdouble}, Csize_t, Ptr{Cdouble}, Csize_t, Csize_t, Ptr{Cdouble}))
blocks_callback() = @cfunction(on_blocks, Int32,
    (Ref{Boxed}, Ptr{Cdouble}, Csize_t, Ptr{Cdouble}, Csize_t, Csize_t, Ptr{Cdouble}))
objects_callback() = @cfunction(on_objects, Int32,
    (Ref{Boxed}, Ptr{Csize_t}, Csize_t, Ptr{Csize_t}, Csize_t, Ptr{Cdouble}))
features_callback() =
    @cfunction(on_features, Int32, (Ref{Boxed}, Ptr{Cdouble}, Csize_t, Ptr{Cdouble}, Csize_t))
