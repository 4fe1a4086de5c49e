# Kernels, and the rules that make new ones from old.

"""
    Mercer.KernelFunction

A kernel, as the functions in [`Kernel`](@ref) make it. It never changes. `+` and `*` combine it with
another kernel, or with a number that is not negative.
"""
mutable struct KernelFunction <: Owner
    handle::Handle
    const has_callbacks::Bool
    # `make(arguments...)` gave the handle. Saved kernels know `make` by its name, which must stay.
    const make::Function
    const arguments::Vector{Any}

    function KernelFunction(make::Function, @nospecialize(arguments...))
        calls_back(part) = part isa Boxed || part isa KernelFunction && part.has_callbacks
        handle = keeping(make(arguments...), arguments)
        return new(handle, any(calls_back, arguments), make, Any[arguments...])
    end
end

rebuilt(kernel::KernelFunction) = KernelFunction(kernel.make, kernel.arguments...).handle

expression(kernel) = only(@strings mercer_kernel_expression(kernel::Ptr{Handle}))
Base.print(io::IO, kernel::KernelFunction) = print(io, expression(kernel))

# Every callable is `callback` in the expression, so they are named after it.
function Base.show(io::IO, kernel::KernelFunction)
    named = [repr(f; context=:limit => true) for f in callables(kernel)]
    print(io, "Kernel(", kernel, isempty(named) ? "" : " by " * join(named, ", "), ")")
end

callables(kernel::KernelFunction) = Any[f for part in kernel.arguments for f in callables(part)]
callables(part) = part isa Boxed ? (part.f,) : ()

make_parsed(text) = @create kernel mercer_kernel_parse(text::Cstring)
make_constant(value) = @create kernel mercer_kernel_constant(value::Cdouble)
make_quadratic(B) = @create kernel mercer_kernel_quadratic(B::Ptr{Cdouble}, size(B, 1)::Csize_t)
make_sum(k, other) = @create kernel mercer_kernel_plus(k::Ptr{Handle}, other::Ptr{Handle})
make_product(k, other) = @create kernel mercer_kernel_times(k::Ptr{Handle}, other::Ptr{Handle})
make_scaled(k, factor) = @create kernel mercer_kernel_scaled(k::Ptr{Handle}, factor::Cdouble)
make_normalized(k) = @create kernel mercer_kernel_normalized(k::Ptr{Handle})
make_on_subset(k, features) = @create kernel mercer_kernel_on_columns(k::Ptr{Handle},
    (features .- 1)::Ptr{Int}, length(features)::Csize_t)
make_on_matrix(k, A) = @create kernel mercer_kernel_on_matrix(k::Ptr{Handle},
    permutedims(A)::Ptr{Cdouble}, size(A, 1)::Csize_t, size(A, 2)::Csize_t)

# No callback is declared thread-safe, as Julia code must not run on the library's threads.
make_over_samples(box) = @create kernel mercer_kernel_over_rows(samples_callback()::Ptr{Cvoid},
    box::Ref{Boxed}, C_NULL::Ptr{Cvoid}, 0::UInt32)
make_over_blocks(box) = @create kernel mercer_kernel_over_rows(blocks_callback()::Ptr{Cvoid},
    box::Ref{Boxed}, C_NULL::Ptr{Cvoid}, 0::UInt32)
make_over_objects(box) = @create kernel mercer_kernel_over_objects(objects_callback()::Ptr{Cvoid},
    box::Ref{Boxed}, C_NULL::Ptr{Cvoid}, 0::UInt32)
make_outer(box) = @create kernel mercer_kernel_outer(features_callback()::Ptr{Cvoid},
    box::Ref{Boxed}, C_NULL::Ptr{Cvoid}, 0::UInt32)
make_on_features(k, box, width) = @create kernel mercer_kernel_on_features(k::Ptr{Handle}, width::Csize_t,
    features_callback()::Ptr{Cvoid}, box::Ref{Boxed}, C_NULL::Ptr{Cvoid}, 0::UInt32)

Base.:+(k::KernelFunction, other::KernelFunction) = KernelFunction(make_sum, k, other)
Base.:+(k::KernelFunction, value::Real) = k + Kernel.constant(value)
Base.:+(value::Real, k::KernelFunction) = Kernel.constant(value) + k
Base.:*(k::KernelFunction, other::KernelFunction) = KernelFunction(make_product, k, other)
Base.:*(factor::Real, k::KernelFunction) = KernelFunction(make_scaled, k, Float64(factor))
Base.:*(k::KernelFunction, factor::Real) = factor * k

"""
Kernels for [`fit`](@ref), which combine with `+` and `*`. A parameter that is left out comes from the
fit's options.

- Built in: `linear`, `polynomial`, `rbf`, `laplacian`, `sigmoid`, `matern`, `anova`, `cosine`, `constant`,
  `quadratic`, `precomputed`, or any expression with `parse`.
- For values of 0 or more: `chi2`, `additive_chi2`, `intersection`, `hellinger` and `tanimoto`.
- For strings: `spectrum`, `mismatch`, `subsequence` and `weighted_degree`. Each also takes `ignore_case`, and
  `terminated`, which makes the end of a string a letter.
- From another: `normalized`, `on_subset`, `on_matrix` and `on_features`.
- From a callable: `over_samples`, `over_blocks`, `over_objects` and `outer`.
- LIBSVM.jl's: `Linear`, `Polynomial`, `RadialBasis`, `Sigmoid` and `Precomputed`.

```julia
kernel = 0.7 * Kernel.rbf(gamma=2) + Kernel.polynomial(degree=2, coef0=1)
```
"""
module Kernel

using ..Mercer: Mercer, Boxed, KernelFunction, floats

"LIBSVM.jl's names for the kernels."
@enum KERNEL Linear Polynomial RadialBasis Sigmoid Precomputed

"""
    Kernel.parse(expression)

Read a kernel such as `"0.7*rbf(gamma=2) + linear"`. `string(kernel)` gives that form.
"""
parse(expression::AbstractString) = KernelFunction(Mercer.make_parsed, String(expression))

function builtin(name::String; parameters...)
    text(key, value) = key in (:ignore_case, :terminated) ? value : Float64(value)
    given = ["$key=$(text(key, value))" for (key, value) in parameters if !isnothing(value)]
    return parse(isempty(given) ? name : "$name($(join(given, ", ")))")
end

"""
    Kernel.linear()

`x ⋅ z`
"""
linear() = parse("linear")

"""
    Kernel.polynomial(; gamma, degree, coef0)

`(gamma * x ⋅ z + coef0)^degree`
"""
polynomial(; gamma=nothing, degree=nothing, coef0=nothing) =
    builtin("polynomial"; gamma, degree, coef0)

"""
    Kernel.rbf(; gamma)
    Kernel.rbf(; sigma)

`exp(-gamma * ‖x - z‖²)`, where `gamma = 1 / (2sigma^2)`.
"""
rbf(; gamma=nothing, sigma=nothing) = builtin("rbf"; gamma, sigma)

"""
    Kernel.laplacian(; gamma, norm=1)

`exp(-gamma * ‖x - z‖)`, in the 1-norm or the 2-norm.
"""
laplacian(; gamma=nothing, norm=nothing) = builtin("laplacian"; gamma, norm)

"""
    Kernel.sigmoid(; gamma, coef0)

`tanh(gamma * x ⋅ z + coef0)`, which is not always a valid kernel.
"""
sigmoid(; gamma=nothing, coef0=nothing) = builtin("sigmoid"; gamma, coef0)

"""
    Kernel.matern(; gamma, nu=1.5)

Matérn's kernel with the length scale `1 / gamma`, for a `nu` of 0.5, 1.5 or 2.5.
"""
matern(; gamma=nothing, nu=nothing) = builtin("matern"; gamma, nu)

"""
    Kernel.anova(; gamma, degree=1)

`sum(exp.(-gamma * (x - z) .^ 2))^degree`
"""
anova(; gamma=nothing, degree=nothing) = builtin("anova"; gamma, degree)

"""
    Kernel.cosine()

`x ⋅ z / (‖x‖ * ‖z‖)`
"""
cosine() = parse("cosine")

"""
    Kernel.chi2(; gamma)

`exp(-gamma * sum((x - z) .^ 2 ./ (x + z)))`
"""
chi2(; gamma=nothing) = builtin("chi2"; gamma)

"""
    Kernel.additive_chi2()

`sum(2x .* z ./ (x + z))`
"""
additive_chi2() = parse("additive_chi2")

"""
    Kernel.intersection()

`sum(min.(x, z))`
"""
intersection() = parse("intersection")

"""
    Kernel.hellinger()

`sum(sqrt.(x .* z))`
"""
hellinger() = parse("hellinger")

"""
    Kernel.tanimoto()

`x ⋅ z / (x ⋅ x + z ⋅ z - x ⋅ z)`
"""
tanimoto() = parse("tanimoto")

"""
    Kernel.spectrum(; length=3, ignore_case=false, terminated=false)

The number of pairs of equal substrings of this length.
"""
spectrum(; length=nothing, ignore_case=nothing, terminated=nothing) =
    builtin("spectrum"; length, ignore_case, terminated)

"""
    Kernel.mismatch(; length=5, mismatches=1, alphabet, ignore_case=false, terminated=false)

As [`spectrum`](@ref), where a substring also stands for those that differ from it in so many letters.
`alphabet` is the number of letters, which by default is that of the training strings.
"""
mismatch(; length=nothing, mismatches=nothing, alphabet=nothing, ignore_case=nothing, terminated=nothing) =
    builtin("mismatch"; length, mismatches, alphabet, ignore_case, terminated)

"""
    Kernel.subsequence(; length=3, decay=0.5, ignore_case=false, terminated=false)

The pairs of equal subsequences, each of which counts `decay` to the power of the letters that the two span.
"""
subsequence(; length=nothing, decay=nothing, ignore_case=nothing, terminated=nothing) =
    builtin("subsequence"; length, decay, ignore_case, terminated)

"""
    Kernel.weighted_degree(; length=3, ignore_case=false, terminated=false)

The equal substrings of up to this length at equal positions, of which the longer count less.
"""
weighted_degree(; length=nothing, ignore_case=nothing, terminated=nothing) =
    builtin("weighted_degree"; length, ignore_case, terminated)

"""
    Kernel.precomputed()

The data are kernel values: a row for each training sample, and a column for each sample to fit or
predict. [`Mercer.gram`](@ref) has that layout.
"""
precomputed() = parse("precomputed")

"""
    Kernel.constant(value)

The same value, 0 or more, for every pair.
"""
constant(value::Real) = KernelFunction(Mercer.make_constant, Float64(value))

"""
    Kernel.quadratic(B)

`x' * B * z`, for a symmetric positive semidefinite matrix.
"""
function quadratic(B::AbstractMatrix)
    allequal(size(B)) || throw(DimensionMismatch("B has size $(size(B)) but must be square"))
    return KernelFunction(Mercer.make_quadratic, permutedims(floats(B, "entries")))
end

"""
    Kernel.normalized(k)

`k(x, z) / sqrt(k(x, x) * k(z, z))`
"""
normalized(k::KernelFunction) = KernelFunction(Mercer.make_normalized, k)

"""
    Kernel.on_subset(k, features)

`k(x[features], z[features])`, for a vector of positions.
"""
function on_subset(k::KernelFunction, features::AbstractVector{<:Integer})
    chosen = eltype(features) == Bool ? findall(features) : Vector{Int}(features)
    all(>=(1), chosen) || throw(ArgumentError("features count from 1, but one is $(minimum(chosen))"))
    return KernelFunction(Mercer.make_on_subset, k, chosen)
end

"""
    Kernel.on_matrix(k, A)

`k(A * x, A * z)`
"""
on_matrix(k::KernelFunction, A::AbstractMatrix) =
    KernelFunction(Mercer.make_on_matrix, k, copy(floats(A, "entries")))

"""
    Kernel.on_features(φ, k, width)

`k(φ(x), φ(z))`, where the callable `φ` returns a vector of `width` numbers.
"""
on_features(φ, k::KernelFunction, width::Integer) =
    KernelFunction(Mercer.make_on_features, k, Boxed(φ), Int(width))

"""
    Kernel.outer(f)

`f(x) * f(z)`, where the callable `f` returns a number.
"""
outer(f) = KernelFunction(Mercer.make_outer, Boxed(f))

"""
    Kernel.over_samples(f)

`f(x, z)`, for a callable that takes two samples, each a `Vector{Float64}` after any scaling.
"""
over_samples(f) = KernelFunction(Mercer.make_over_samples, Boxed(f))

"""
    Kernel.over_blocks(f)

As [`over_samples`](@ref), for many pairs at once: `f(X, Z)[i, j]` is the kernel's value for `X[:, i]`
and `Z[:, j]`. The linear kernel would be `(X, Z) -> X' * Z`.
"""
over_blocks(f) = KernelFunction(Mercer.make_over_blocks, Boxed(f))

"""
    Kernel.over_objects(f)

`f(a, b)`, for data that is a vector of any objects, such as strings or graphs.
"""
over_objects(f) = KernelFunction(Mercer.make_over_objects, Boxed(f))

end

const KERNEL_NAMES = ("linear", "polynomial", "rbf", "sigmoid", "precomputed")

# Whatever may be given as a kernel. A bare callable takes what the data holds.
as_kernel(kernel::KernelFunction, ::Bool) = kernel
as_kernel(kernel::Union{AbstractString,Symbol}, ::Bool) = Kernel.parse(string(kernel))
as_kernel(kernel::Kernel.KERNEL, ::Bool) = Kernel.parse(KERNEL_NAMES[Int(kernel) + 1])

function as_kernel(f, over_objects::Bool)
    isempty(methods(f)) && throw(ArgumentError("$(repr(f)) is neither a kernel nor callable"))
    return over_objects ? Kernel.over_objects(f) : Kernel.over_samples(f)
end

"""
    Mercer.is_universal(kernel) -> Bool

Whether the kernel is known to be able to approximate any continuous function.
"""
is_universal(kernel) =
    @value Bool mercer_kernel_is_universal(as_kernel(kernel, false)::Ptr{Handle})

"""
    Mercer.gram(kernel, X, Z=X) -> Matrix{Float64}

The matrix whose entry `[i, j]` is the kernel's value for sample `i` of `X` and sample `j` of `Z`. A
`gamma` that is left out is the default for `X`.
"""
function gram(kernel, X::Samples, Z::Samples=X)
    return pairwise(kernel, X, Z) do kernel, left, right, values
        @call mercer_kernel_gram(kernel::Ptr{Handle}, left::Ptr{Handle}, right::Ptr{Handle},
            values::Ptr{Cdouble}, length(values)::Csize_t)
    end
end

# The matrix that `compute` fills row by row, which makes `Z` its left side.
function pairwise(compute, kernel, X::Samples, Z::Samples)
    values = Matrix{Float64}(undef, count_samples(X), count_samples(Z))
    known = Dict{Int,Any}(X isa AbstractVector ? zip(Iterators.countfrom(0), X) : ())
    k = as_kernel(kernel, X isa AbstractVector)
    left, right = data_handle(seen_by(k, Z), length(known)), data_handle(seen_by(k, X), 0)
    serving(Objects(Z, known, length(known))) do
        compute(k, left, right, values)
    end
    return values
end

"""
    Mercer.check_kernel(kernel, X) -> NamedTuple

Try Mercer's condition on up to 300 samples: a valid kernel's Gram matrices are all symmetric and
positive semidefinite. A sample can prove a kernel invalid, but not valid everywhere.

The result has `valid`, the `verdict` as a sentence, the `samples` used, the largest `asymmetry`, and
the `smallest_eigenvalue` and `largest_eigenvalue`.
"""
function check_kernel(kernel, X::Samples)
    k = as_kernel(kernel, X isa AbstractVector)
    finding = serving(Objects(X)) do
        @create check mercer_kernel_check(k::Ptr{Handle}, data_handle(seen_by(k, X), 0)::Ptr{Handle})
    end
    field(name) = @value Float64 mercer_check_report(finding::Ptr{Handle}, name::Cstring)
    return (valid=field("valid") == 1, verdict=only(@strings mercer_check_verdict(finding::Ptr{Handle})),
        samples=Int(field("rows")), asymmetry=field("asymmetry"),
        smallest_eigenvalue=field("smallest_eigenvalue"), largest_eigenvalue=field("largest_eigenvalue"))
end
