table = (size=[i % 9 == 0 ? missing : X[1, i] for i in eachindex(y)],
    hue=[i % 7 == 0 ? missing : (:red, :green, :blue)[y[i]] for i in eachindex(y)], noise=X_new[1, mod1.(1:120, 60)])
kind = ifelse.(y .== 1, :rare_kind, :usual)

@testset "a table has words and missing cells" begin
    @test_throws r"`size`.*impute" fit(table, kind)
    model = fit(table, kind; impute=:median, positive_class=:rare_kind, tolerance)
    known = sort(collect(skipmissing(table.size)))
    @test Mercer.imputed_values(model)[1] == known[54]
    levels = stack([isequal.(table.hue, level) for level in (missing, :blue, :green, :red)]; dims=1)
    expanded = [permutedims(table.size); levels; table.noise']
    @test agree(scores(round_trip(model), reverse(table)), scores(fit(expanded, kind; impute=:median, tolerance), expanded))
    @test predict(model, expanded[:, 9]) == predict(model, table)[9]
    @test Mercer.feature_names(model) == ["size", "hue", "noise"]
    @test first(Mercer.importance(model, table, kind)).feature == "hue"

    found = Mercer.validate(Mercer.with_option(model, :score_threshold, 5), table, kind)
    @test found.positive_class == :rare_kind && found.confusion == [0 40; 0 80] && found.metrics.auc > 0.95
    @test last(found.curve.precision) ≈ 1 / 3
    @test occursin("the positive class is :rare_kind", sprint(show, MIME("text/plain"), found))
end

@testset "a search nests, repeats and chooses a threshold" begin
    found = tune(table, kind; impute=:mean, grid=(kernel=[:rbf, :linear],), search_rest=true, search_threshold=true,
        outer_folds=3, folds=2, repeats=2, metric=:f1)
    @test length(found.outer_fold_scores) == 3 && found.outer_score > 0.9 && haskey(found.best, :score_threshold)
    @test length(first(found.trials).fold_scores) == 4
    @test_logs (:warn, r"metric cost") tune(X, y; class_weight=1 => 2, grid=(C=[1],))
end

@testset "anomalies are judged by labels" begin
    far = [X 6 * X_new[:, 1:6]]
    marks = [fill("fine", 120); fill("odd", 6)]
    @test cross_validate(far, marks; machine=:one_class, nu=0.1).metrics.auc > 0.9
    @test isfinite(cross_validate(X; machine=:density).metrics.log_density)
    tuned = tune(far, marks; machine=:one_class, grid=(nu=[0.05, 0.1],))
    @test Mercer.validate(tuned.model, far, marks).positive_class == -1
end

@testset "several targets, and intervals" begin
    both = fit(X, [targets'; X[3:3, :]]; machine=:epsilon_svr, target_names=[:a, :b], interval=0.9, tolerance)
    @test agree(predict(both, X_new)[1, :], predict(fit(X, targets; machine=:epsilon_svr, tolerance), X_new))
    ends = Mercer.intervals(both, X_new)
    @test agree((ends[3, :] + ends[4, :]) / 2, predict(both, X_new)[2, :]) && Mercer.target_names(both) == ["a", "b"]
    flags = [y' .== 1; y' .== 2]
    @test predict(fit(X, flags; tolerance), X_new)[2, :] == predict(fit(X, y .== 2; tolerance), X_new)
    flagger = round_trip(fit(X, flags))
    @test @inferred(predict(flagger, X_new)) isa Matrix{Bool} && Mercer.classes(flagger) == [false, true]
    @test predict(flagger, X_new[:, 1]) == predict(flagger, X_new)[:, 1]
    @test Mercer.validate(flagger, X, flags).predictions == predict(flagger, X)
    @test size(cross_validate(X, flags).predictions) == size(flags)
end

@testset "messages count from 1, and name callables" begin
    @test_throws "row 2, column 1 is NaN" fit([0 NaN 1.0], [1, 2, 1])
    @test repr(Kernel.over_samples(gaussian)) == "Kernel(callback by $(repr(gaussian)))"
end
