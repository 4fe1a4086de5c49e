# Finding the C library, calling it, and owning its handles.

const SONAME = Sys.iswindows() ? "mercer.dll" : Sys.isapple() ? "libmercer.1.dylib" : "libmercer.so.1"
const LIBRARY = Ref(C_NULL)
const EXITING = Ref(false)

# Ctrl-C in a script runs the finalizers at once, while the library's threads still use the handles.
__init__() = atexit(() -> EXITING[] = true)

function library()
    LIBRARY[] == C_NULL || return LIBRARY[]
    path = get(ENV, "MERCER_LIBRARY", "")
    try
        return LIBRARY[] = dlopen(isempty(path) ? SONAME : path)
    catch cause
        cause isa ErrorException || rethrow()
        error("""
            Mercer's C library is missing: $(cause.msg)
            Install it as docs/installing.md in Mercer's source says, or set \
            the environment variable MERCER_LIBRARY to the path of $SONAME.""")
    end
end

function address(cache::Ref{Ptr{Cvoid}}, name::Symbol)
    cache[] == C_NULL && (cache[] = dlsym(library(), name))
    return cache[]
end

# An expression for a C function's address, which is looked up at its first use.
address_of(name::Symbol) = :(address($(Ref(C_NULL)), $(QuoteNode(name))))

# `@ccall` for a function of the library. Julia's other threads may collect garbage meanwhile.
macro library(declaration)
    call, result = declaration.args
    target = Expr(:call, Expr(:$, :target), call.args[2:end]...)
    modes = VERSION >= v"1.12" ? [:(gc_safe = true)] : []
    return esc(:(let target = $(address_of(call.args[1]))
        @ccall $(modes...) $target::$result
    end))
end

"""
    MercerError

An error from the library. `message` names its cause, and `status` its kind: `:invalid_argument`,
`:invalid_option`, `:invalid_data`, `:invalid_model`, `:unsupported`, `:limit`, `:numerical`,
`:callback`, `:out_of_memory`, `:io`, `:cancelled` or `:internal`.
"""
struct MercerError <: Exception
    status::Symbol
    message::String
end

function Base.showerror(io::IO, error::MercerError)
    print(io, "MercerError: ", error.message)
    if error.status == :invalid_data && occursin(r"\b(row|column)", error.message)
        print(io, "\nHere a row is a sample, and a column is a feature.")
    end
end

const STATUSES = (:invalid_argument, :invalid_option, :invalid_data, :invalid_model, :unsupported,
    :limit, :numerical, :callback, :out_of_memory, :io, :cancelled, :buffer_too_small, :internal)
const OK = Int32(0)
const CANCELLED = Int32(findfirst(==(:cancelled), STATUSES))

function check(status::Int32)
    status == OK && return
    message = unsafe_string(@library mercer_last_error()::Cstring)
    throw(MercerError(get(STATUSES, status, :unknown), with_julia_names(message)))
end

"""
    Mercer.version() -> VersionNumber

The version of the C library in use.
"""
version() = VersionNumber(unsafe_string(@library mercer_version()::Cstring))

# An object of the library's. `roots` keeps alive the Julia memory that it points to.
mutable struct Handle
    pointer::Ptr{Cvoid}
    const free::Ptr{Cvoid}
    const roots::Vector{Any}
    const library::typeof(LIBRARY)

    Handle(pointer, free) = finalizer(release, new(pointer, free, [], LIBRARY))
end

# JLD2 and BSON copy a struct field by field. The copy's pointer is null or dangling, and its `library`
# is a copy too. Precompilation keeps `library`, but nulls the pointer.
is_live(handle::Handle) = handle.library === LIBRARY && handle.pointer != C_NULL

function release(handle::Handle)
    pointer, handle.pointer = handle.pointer, C_NULL
    EXITING[] || ccall(handle.free, Cvoid, (Ptr{Cvoid},), pointer)
end

keeping(handle::Handle, roots...) = (push!(handle.roots, roots); handle)

Base.unsafe_convert(::Type{Ptr{Handle}}, handle::Handle) = Ptr{Handle}(handle.pointer)

# A second Handle would outlive the object, and what is shared never changes.
Base.deepcopy_internal(handle::Handle, ::IdDict) = handle

# What a user may keep and save: a mutable struct with a `handle`, and with all that `rebuilt` needs to
# make another. Tasks that race to do so each keep the one that they made alive for their own call.
abstract type Owner end

function live_handle(owner::Owner)
    handle = owner.handle
    return is_live(handle) ? handle : (owner.handle = rebuilt(owner))
end

Base.cconvert(::Type{Ptr{Handle}}, owner::Owner) = live_handle(owner)
Base.broadcastable(owner::Owner) = Ref(owner)

# Each macro below takes a call as `@ccall` does, less the result type and the trailing arguments
# that receive the output. It throws a MercerError if the call fails.

checked(call, outputs...) = :(check(@library $(Expr(:call, call.args..., outputs...))::Int32))

macro call(call)
    return esc(checked(call))
end

# Gives one value of this type.
macro value(type, call)
    return esc(:(let out = Ref{$type}()
        $(checked(call, :(out::Ptr{Cvoid})))
        out[]
    end))
end

# Gives a Handle of this kind, such as `model`.
macro create(kind, call)
    return esc(:(Handle(@value(Ptr{Cvoid}, $call), $(address_of(Symbol(:mercer_, kind, :_free))))))
end

# Gives a vector of this type, after asking for its length.
macro vector(type, call)
    return esc(:(let needed = Ref{Csize_t}(0), out = $type[]
        $(checked(call, :(C_NULL::Ptr{Cvoid}), :(0::Csize_t), :(needed::Ptr{Csize_t})))
        resize!(out, needed[])
        isempty(out) ||
            $(checked(call, :(out::Ptr{$type}), :(needed[]::Csize_t), :(C_NULL::Ptr{Csize_t})))
        out
    end))
end

# Gives a vector of strings.
macro strings(call)
    return esc(:(split_list(@vector(UInt8, $call))))
end

split_list(bytes::Vector{UInt8}) = String.(split(String(bytes), '\0')[1:(end - 1)])

# The library writes names with hyphens, which Julia's symbols and keywords cannot have.
library_name(name::Symbol) = replace(String(name), '_' => '-')
library_name(name::AbstractString) = String(name)
julia_name(name::String) = Symbol(replace(name, '-' => '_'))
