@testset "fewer support vectors" begin
    labels = Symbol.(:class, y)
    model = fit(X, labels; scale=:standard, calibration=:platt)
    small = Mercer.compress(model, X; support_vectors=25, threads=1)
    (; approximate, converged, compression) = Mercer.report(small)
    @test approximate && !converged && isnothing(Mercer.report(model).compression)
    @test length(Mercer.support_indices(small)) == 25
    @test compression.changed_label_share == count(predict(small, X) .!= predict(model, X)) / length(y)
    @test compression.score_max_error ≈ maximum(abs, pair_scores(small, X) - pair_scores(model, X))
    @test probabilities(round_trip(small), X_new) == probabilities(small, X_new)
    @test occursin("approximate", repr(MIME"text/plain"(), small))
    @test_throws "at least 0" Mercer.compress(model, X; support_vectors=-1)
    @test failure(() -> Mercer.compress(model)).status == :unsupported

    model = fit(collect(eachcol(X)), y; kernel=gaussian)
    small = Mercer.compress(model, collect(eachcol(X)); support_vectors=25)
    @test Mercer.support_vectors(small) == [X[:, i] for i in Mercer.support_indices(small)]
    errors = pair_scores(small, collect(eachcol(X))) - pair_scores(model, collect(eachcol(X)))
    @test Mercer.report(small).compression.score_max_error ≈ maximum(abs, errors)
end

@testset "only weights" begin
    model = fit(X, y; kernel=:linear, scale=:range, multiclass=:one_vs_all)
    small = Mercer.compress(model)
    @test Mercer.report(small).weights_only && size(Mercer.support_vectors(small)) == (3, 0)
    @test Mercer.linear_weights(small) ≈ Mercer.linear_weights(model)
    @test predict(small, X_new) == predict(model, X_new)
    path = tempname()
    Mercer.save_liblinear(path, model)
    @test agree(scores(Mercer.load(path), X_new), scores(model, X_new))
end
