# The library's own tests check the formulas. These check that each argument reaches its place.

@testset "bounds from numbers" begin
    vc = Mercer.bound_vc(samples=10_000, training_error=0.1, vc_dimension=20, delta=0.01)
    @test (vc.name, vc.samples, vc.training_error, vc.vc_dimension, vc.delta) == (:vc, 10_000, 0.1, 20, 0.01)
    @test 0.1 < vc.value < 0.5 && !vc.vacuous && !vc.estimate && isnan(vc.radius)
    @test all(assumption -> contains(repr(MIME"text/plain"(), vc), assumption), vc.assumptions)
    @test Mercer.bound_vc(samples=100, training_error=0, vc_dimension=Inf).vacuous

    margin = Mercer.bound_margin(samples=10_000, training_error=0.1, radius=2, margin=0.5)
    @test (margin.radius, margin.margin, margin.training_error, margin.estimate) == (2, 0.5, 0.1, true)
    @test Mercer.bound_countable(samples=100, prior=0.25, delta=0.1).value ≈ log(1 / (0.25 * 0.1)) / 100
    @test Mercer.bound_support_vectors(samples=200, support_vectors=30).value ≈ 0.15
    @test_throws MercerError Mercer.bound_countable(samples=100, prior=2)
end

@testset "bounds of a model" begin
    labels = ifelse.(y .== 1, "one", "other")
    model = fit(X, labels; kernel=:linear)
    found = Dict(bound.name => bound for bound in Mercer.bounds(model, X, labels; delta=0.1))
    @test found[:vc].training_error ≈ count(predict(model, X) .!= labels) / 120
    @test found[:vc].vc_dimension == Mercer.vc_dimension(:linear, 3) == 4
    @test found[:support_vectors].value ≈ length(Mercer.support_indices(model)) / 120
    @test found[:margin].radius ≈ Mercer.radius(:linear, X) rtol = 1e-3

    spelling = fit(words, word_classes; kernel=shared_letters)
    @test last(Mercer.bounds(spelling, words, word_classes)).samples == 8
end

@testset "choices by theory" begin
    ring = randn(Xoshiro(1), 2, 2000)
    inside = vec(sum(abs2, ring; dims=1)) .< 1.4
    (; model, best, bounds) = Mercer.minimize_risk(ring, inside, :degree => 1:3; kernel=:polynomial, coef0=1)
    @test best == argmin([bound.value for bound in bounds]) == Mercer.option(model, :degree) == 2
    @test predict(model, [0 3; 0 3]) == [true, false]

    scheduled = Mercer.fit_scheduled(X, y; machine=:crammer_singer, factor=3, beta=0.1)
    @test Mercer.option(scheduled, :C) ≈ 3 * 120^0.1 / 240

    confidence(samples) = Mercer.claimed_confidence(; samples, classes=3, epsilon=0.5, c_prime=1,
        covering_factor=1, covering_exponent=1)
    @test confidence(100) <= 0 && 0.99 < confidence(1e30) <= 1
end

@testset "geometry" begin
    @test Mercer.distances(:linear, X, X_new) ≈ pairwise((x, z) -> norm(x - z), X, X_new)
    @test Mercer.radius(*, [-1, 0, 5]) ≈ 3 rtol = 1e-3
    (; radii, exponent) = Mercer.covering(:linear, rand(Xoshiro(1), 2, 3000), 100)
    @test length(radii) == 100 && issorted(radii; rev=true) && 1.5 < exponent < 2.5
end
