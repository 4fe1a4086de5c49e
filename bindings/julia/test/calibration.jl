@testset "a calibrated model" begin
    model = fit(X, y; calibration=:temperature, groups=string.(mod.(1:120, 10)))
    p = probabilities(model, X_new)
    @test sum(p; dims=1) ≈ ones(1, 60)
    @test map(argmax, eachcol(p)) == predict(model, X_new)
    @test p != probabilities(fit(X, y; calibration=:temperature), X_new)
    @test_throws "calibration" probabilities(fit(X, y), X_new)

    truth = [p[class, i] for (i, class) in enumerate(y_new)]
    @test Mercer.probability_metric(:log_loss, p, string.(y_new)) ≈ -sum(log, truth) / 60
    @test Mercer.probability_metric(:log_loss, p[[3, 1, 2], :], y_new; classes=[3, 1, 2], sample_weight=1:60) ≈
          -log.(truth) ⋅ (1:60) / sum(1:60)
    @test_throws DimensionMismatch Mercer.probability_metric(:log_loss, p, ones(60))
end

@testset "anyone's scores" begin
    random = Xoshiro(1)
    values = randn(random, 5000)
    outcomes = ifelse.(rand(random, 5000) .< 1 ./ (1 .+ exp.(-2values)), "yes", "no")
    calibrator = Mercer.Calibrator(values, outcomes)
    @test Mercer.classes(calibrator) == ["no", "yes"]
    @test probabilities(calibrator, [-1, 0, 1])[2, :] ≈ 1 ./ (1 .+ exp.([2, 0, -2])) atol = 0.04
    @test probabilities(round_trip(calibrator), values) == probabilities(calibrator, values)

    held_out = scores(fit(X, y; multiclass=:one_vs_all), X_new)
    by_class = Mercer.Calibrator(held_out, y_new; method=:temperature)
    @test argmax(probabilities(by_class, held_out); dims=1) == argmax(held_out; dims=1)
    @test_throws MercerError Mercer.Calibrator(values, outcomes; method=:plat)
    @test_throws DimensionMismatch Mercer.Calibrator(values, outcomes[1:10])
end
