# A callable that is not a Function. It allocates, collects garbage and yields as it goes.
mutable struct Wasteful
    calls::Int
    threads::Set{Int}
end

function (kernel::Wasteful)(x::Vector{Float64}, z::Vector{Float64})
    push!(kernel.threads, Threads.threadid())
    kernel.calls += 1
    kernel.calls % 100 == 0 && yield()
    kernel.calls % 5000 == 0 && GC.gc(false)
    return gaussian([x; zeros(100)], [z; zeros(100)])
end

struct Refusal <: Exception
    call::Int
end

function refusing_at(call)
    calls = 0
    return (x, z) -> (calls += 1) == call ? throw(Refusal(call)) : gaussian(x, z)
end

const expected_scores = scores(fit(X, y; gamma=0.5, tolerance), X_new)

@testset "a kernel that allocates and yields, in several tasks at once" begin
    tasks = map(1:4) do _
        Threads.@spawn begin
            kernel = Wasteful(0, Set())
            model = fit(X, y; kernel, tolerance, threads=2)
            threads = length(kernel.threads)
            (scores(model, X_new), threads, current_task().sticky)
        end
    end
    for (values, threads, is_sticky) in fetch.(tasks)
        @test agree(values, expected_scores)
        @test threads == 1 && !is_sticky
    end
end

@testset "a kernel that throws" begin
    for call in (1, 100, 3000)
        @test failure(() -> fit(X, y; kernel=refusing_at(call))) === Refusal(call)
    end
    tasks = [Threads.@spawn failure(() -> fit(X, y; kernel=refusing_at(call))) for call in 1:8]
    @test fetch.(tasks) == Refusal.(1:8)

    model = fit(X, y; kernel=(x, z) -> max(x[1], z[1]) > 100 ? throw(Refusal(0)) : gaussian(x, z), tolerance)
    @test failure(() -> predict(model, X_new .+ 200)) === Refusal(0)
    @test failure(() -> predict(Mercer.Predictor(model), fill(200, 3))) === Refusal(0)
    @test agree(scores(model, X_new), expected_scores)

    @test_throws MethodError fit(X, y; kernel=(x, z) -> "one")
    @test_throws DimensionMismatch fit(X, y; kernel=Kernel.over_blocks((X, Z) -> X))
    @test_throws DimensionMismatch fit(X, y; kernel=Kernel.on_features(identity, Kernel.linear(), 2))
    @test_throws MercerError fit(X, y; kernel=(x, z) -> NaN)
end

@testset "a kernel may use Mercer" begin
    inner = Kernel.over_samples(gaussian)
    outer = Kernel.over_blocks((X, Z) -> Mercer.gram(inner, X, Z))
    @test agree(scores(fit(X, y; kernel=outer, tolerance), X_new), expected_scores)
end

@testset "objects" begin
    as_objects(X) = [(; point) for point in collect.(eachcol(X))]
    objects, new_objects = as_objects(X), as_objects(X_new)
    model = fit(objects, y; kernel=(a, b) -> gaussian(a.point, b.point), tolerance)
    @test Mercer.support_vectors(model) == objects[Mercer.support_indices(model)]
    empty!(objects)
    GC.gc(false)
    @test agree(scores(model, new_objects), expected_scores)
    @test agree(stack(scores.(Mercer.Predictor(model), new_objects)), expected_scores)
    tasks = [Threads.@spawn scores(model, new_objects[i:i]) for i in 1:60]
    @test agree(reduce(hcat, fetch.(tasks)), expected_scores)
    @test_throws MercerError predict(model, X_new)
end

# Random labels and a huge cost: this fit ends only at its time limit, with a warning.
hopeless(; keywords...) = fit(randn(Xoshiro(1), 2, 3000), rand(Xoshiro(2), Bool, 3000);
    kernel="rbf(gamma=10)", C=1e8, max_iterations=typemax(Int), max_seconds=30, keywords...)

@testset "progress" begin
    seen = []
    @test failure(() -> hopeless(progress=now -> length(push!(seen, now)) < 2)).status == :cancelled
    @test length(seen) == 2 && seen[1].seconds < seen[2].seconds && 0 <= seen[2].fraction <= 1
    @test failure(() -> hopeless(progress=_ -> throw(Refusal(0)))) === Refusal(0)

    many, coins = randn(Xoshiro(1), 2, 50_000), rand(Xoshiro(2), Bool, 50_000)
    for machine in (:kernel_pca, :kernel_lda, :perceptron, :density)
        labels = Mercer.task(machine) == :classification ? coins : nothing
        basis = machine == :kernel_lda ? 1000 : nothing
        stopped() = fit(many, labels; machine, basis, threads=1, progress=now -> now.fraction >= 1)
        @test failure(stopped).status == :cancelled
    end
end

@testset "Ctrl-C" begin
    Base.exit_on_sigint(false)
    # The signal comes from outside, once the fit is known to be under way.
    for keywords in Any[(;), (; kernel=(x, z) -> exp(-10 * (x ⋅ x - 2 * (x ⋅ z) + z ⋅ z)))]
        sender, seconds = nothing, 0.0
        function progress(now)
            seconds = now.seconds
            isnothing(sender) || return
            sender = run(`sh -c "sleep 0.15; kill -INT $(getpid())"`; wait=false)
        end
        @test failure(() -> hopeless(; progress, keywords...)) isa InterruptException
        @test seconds < 25
        wait(sender)
    end
    Base.exit_on_sigint(!isinteractive())
    @test scores(fit(X, y; gamma=0.5, tolerance), X_new) == expected_scores
end
