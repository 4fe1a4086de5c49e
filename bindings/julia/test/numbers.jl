# Numbers on which other libraries go wrong.

line(values) = reshape(Float64.(values), 1, :)

@testset "a large shift changes nothing, also after saving" begin
    samples, labels = line(1_700_000_000 .+ [1, 2, 8, 9]), [1, 1, -1, -1]
    model = fit(samples, labels; gamma=0.1, tolerance)
    @test Mercer.report(model).dual_objective ≈ 1.063246 atol = 1e-5
    @test predict(round_trip(model), samples) == labels
    shifted = X .+ [0, 1000, 0]
    @test agree(scores(fit(shifted, y; tolerance), shifted), scores(fit(X, y; tolerance), X))
end

@testset "a sample of weight 0 keeps the others' numbers" begin
    samples = line([-9, -2, -1, 1, 2])
    for (kernel, data) in ((:linear, samples), (:precomputed, samples' * samples))
        model = fit(data, [0, 0, 0, 1, 1]; kernel, sample_weight=[0, 1, 1, 1, 1])
        @test Mercer.support_indices(model) == [3, 4]
        @test agree(scores(model, data), samples)
    end
end

@testset "a problem with no answer is an error that gives the cause" begin
    @test_throws "margin" fit(line([1, 1]), [0, 1]; machine=:nu_svc)
    @test_throws "scal" fit(line(10:13), [0, 1, 0, 1]; kernel=:polynomial, degree=200, gamma=10)
end
