const thirds = mod1.(1:120, 3)

@testset "cross-validation equals separate fits" begin
    names = ["a", "b", "c"][y]
    found = cross_validate(X, names; folds=[:p, :q, :r][thirds], gamma=0.5, tolerance)
    @test found.folds == thirds && found.classes == ["a", "b", "c"] && found.converged
    for fold in 1:3
        held_out = thirds .== fold
        model = fit(X[:, .!held_out], names[.!held_out]; gamma=0.5, tolerance)
        @test agree(found.scores[:, held_out], scores(model, X[:, held_out]))
        @test found.predictions[held_out] == predict(model, X[:, held_out])
        @test found.fold_metrics.accuracy[fold] ≈ count(found.predictions[held_out] .== names[held_out]) / 40
    end
    @test found.confusion ==
          [count(names .== truth .&& found.predictions .== guess) for truth in found.classes, guess in found.classes]
    @test found.metrics.accuracy ≈ tr(found.confusion) / 120
    @test issubset(keys(found.metrics), Mercer.metrics()) && isnothing(found.probabilities)
    @test agree(cross_validate(X, y; folds=thirds, kernel=gaussian, tolerance).scores, found.scores)

    calibrated = cross_validate(X, y; calibration=:platt, groups=cld.(1:120, 4))
    @test sum(calibrated.probabilities; dims=1) ≈ ones(1, 120)
    @test all(allequal, Iterators.partition(calibrated.folds, 4))

    regression = cross_validate(X, targets; machine=:epsilon_svr, sample_weight=[0; ones(119)])
    @test ismissing(regression.predictions[1]) && ismissing(regression.folds[1])
    @test regression.metrics.mse ≈ sum(abs2, regression.predictions[2:end] - targets[2:end]) / 119
    @test isnothing(regression.confusion)

    @test_throws "folds is 1" cross_validate(X, y; folds=1)
    @test_throws DimensionMismatch cross_validate(X, y; folds=[1, 2])
    @test failure(() -> cross_validate(X, y; kernel=refusing_at(100))) === Refusal(100)
end

@testset "a grid equals separate cross-validations" begin
    grid = (machine=[:c_svc, :l2_svc], C=[0.01, 10])
    tuning = tune(X, y; grid, metric=:balanced_accuracy, folds=thirds, gamma=0.5, tolerance)
    @test [trial.options for trial in tuning.trials] == [(; machine, C) for machine in grid.machine for C in grid.C]
    for trial in tuning.trials
        alone = cross_validate(X, y; trial.options..., folds=thirds, gamma=0.5, tolerance)
        @test trial.score ≈ alone.metrics.balanced_accuracy
        @test trial.fold_scores ≈ alone.fold_metrics.balanced_accuracy
    end
    @test tuning.score == maximum(trial.score for trial in tuning.trials) && tuning.complete
    @test agree(scores(tuning.model, X_new), scores(fit(X, y; tuning.best..., gamma=0.5, tolerance), X_new))
    @test contains(repr(MIME"text/plain"(), tuning), r"balanced_accuracy.*optimistic"s)

    @test Mercer.machine(tune(X, targets; grid=[:machine => [:nu_svr]]).model) == :nu_svr
    @test_throws "must list some values" tune(X, y; grid=(; C=1))
    @test_throws "did you mean `gamma`" tune(X, y; grid=(; gama=[1]))
end

@testset "tuning without a grid" begin
    stretch = [1000, 1, 0.001]
    tuning = tune(stretch .* X, y)
    @test tuning.best.scale != :none
    @test count(predict(tuning.model, stretch .* X_new) .== y_new) > 45
end

@testset "a grid of callables over objects" begin
    useless(a, b) = 1
    tuning = tune(words, word_classes; grid=(kernel=[useless, shared_letters, useless], C=[1, 2]), folds=2)
    @test tuning.score == 1
    @test predict(round_trip(tuning.model), ["tract", "old"]) == [:a, :o]
end

@testset "Ctrl-C keeps the best so far" begin
    is_sent = false
    function interrupting(x, z)
        is_sent || run(`sh -c "kill -INT $(getpid()); sleep 0.2"`)
        is_sent = true
        return 1
    end
    Base.exit_on_sigint(false)
    tuning = @test_logs (:warn, r"stopped at an interrupt") tune(X, y; grid=(; kernel=[gaussian, interrupting]))
    Base.exit_on_sigint(!isinteractive())
    @test !tuning.complete && Mercer.gram(tuning.best.kernel, X) ≈ pairwise(gaussian, X, X)
    @test failure(() -> tune(X, y; grid=(; kernel=[gaussian, refusing_at(1)]))) === Refusal(1)
end
