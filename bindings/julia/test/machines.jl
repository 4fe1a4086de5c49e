@testset "every machine in the table" begin
    @test issubset([:c_svc, :crammer_singer, :nu_svr, :one_class], Mercer.machines())
    for machine in Mercer.machines()
        task = Mercer.task(machine)
        labels = task == :classification ? y : task == :regression ? targets : nothing
        # With one sample in two classes, the perceptron goes on making mistakes, and warns.
        converges = machine != :perceptron
        model = converges ? fit(X, labels; machine) :
                @test_logs (:warn,) fit([X X[:, 1]], [y; mod1(y[1] + 1, 3)]; machine)
        @test Mercer.machine(model) == machine
        @test Mercer.report(model).converged == converges
        task == :classification && @test count(predict(model, X_new) .== y_new) > 40
        task == :regression && @test norm(predict(model, X) - targets) < 0.4 * norm(targets)
        for option in Mercer.options(machine)
            @test isequal(Mercer.option(model, option), Mercer.describe(option).default)
        end
    end
    @test sort(unique(predict(fit(X), X))) == [-1, 1]
end

@testset "projections and densities" begin
    pca = fit(X; machine=:kernel_pca, kernel=:linear, components=2)
    (; S, V) = svd(X .- sum(X; dims=2) / size(X, 2))
    @test agree(abs.(transform(pca, X)), abs.(S[1:2] .* V[:, 1:2]'))
    @test Mercer.report(pca).eigenvalues ≈ S[1:2] .^ 2 rtol = 1e-6
    @test transform(Mercer.Predictor(pca), X[:, 1]) == transform(pca, X)[:, 1]
    @test failure(() -> predict(pca, X)).status == :unsupported

    density, line = fit(X[1:1, :]; machine=:density), Matrix((-20:0.01:20)')
    @test sum(densities(density, line)) ≈ 100 rtol = 1e-4
    @test exp.(log_densities(density, line)) ≈ densities(density, line) == predict(density, line)
    @test densities(Mercer.Predictor(density), [0.5]) ≈ exp(log_densities(Mercer.Predictor(density), [0.5]))
    @test Mercer.report(density).bandwidth > 0
end

@testset "starting from an earlier model" begin
    cold = fit(X, y; tolerance=1e-6)
    warm = fit(X, y; tolerance=1e-6, start=fit(X[:, 1:end-3], y[1:end-3]; C=2))
    @test Mercer.report(warm).dual_objective ≈ Mercer.report(cold).dual_objective rtol = 1e-6
    @test Mercer.report(fit(X, y; start=warm)).iterations == 0
    @test failure(() -> fit(X, y; machine=:nu_svc, start=cold)).status == :invalid_option
    @test_throws ArgumentError fit(X, y; start=1)
end

@testset "options" begin
    chosen = (C=1 // 4, cache_mb=Float32(10), multiclass=:one_vs_all, scale="range",
        seed=typemax(UInt64), shrinking=false)
    @test Mercer.options(fit(X, y; chosen..., gamma=nothing)) == [:C => 0.25, :cache_mb => 10,
        :multiclass => :one_vs_all, :scale => :range, :seed => typemax(UInt64), :shrinking => false]
    @test Mercer.describe(:multiclass).choices == [:one_vs_one, :one_vs_all]
    @test :nu in Mercer.options() && !(:nu in Mercer.options(:c_svc))
    @test failure(() -> fit(X, y; gama=1)).status == :invalid_option
    @test_throws "did you mean `gamma`" fit(X, y; gama=1)
    @test_throws "has no option `nu`" fit(X, y; nu=0.1)
    @test_throws "C is `-1`" fit(X, y; C=-1)
    @test_throws "must be a number, a symbol or a string" fit(X, y; C=[0.1, 1])
    @test_throws "unknown machine" fit(X, y; machine=:svc)
    @test_throws "threads is 0" predict(fit(X, y), X; threads=0)
    stopped = @test_logs (:warn, r"max_iterations") fit(X, y; max_iterations=2)
    @test !Mercer.report(stopped).converged
    @test Mercer.version() == pkgversion(Mercer)
end

@testset "a model's parts give its scores" begin
    model = fit(X, y; multiclass=:one_vs_all, gamma=0.5, tolerance)
    vectors = Mercer.support_vectors(model)
    @test vectors == X[:, Mercer.support_indices(model)] == Mercer.support_vectors(model; sparse=true)
    @test agree(Mercer.coefficients(model)' * pairwise(gaussian, vectors, X_new) .+ Mercer.offsets(model),
        scores(model, X_new))
    @test (Mercer.nfeatures(model), Mercer.nsamples(model)) == size(X)
    @test string(Mercer.kernel(model)) == "rbf(gamma=0.5)"

    linear = fit(X, y; kernel=:linear, scale=:standard, tolerance)
    @test agree(Mercer.linear_weights(linear) * X_new .+ Mercer.intercepts(linear), pair_scores(linear, X_new))
    @test Mercer.support_counts(linear) == [count(==(c), y[Mercer.support_indices(linear)]) for c in 1:3]
    @test failure(() -> Mercer.linear_weights(model)).status == :unsupported
end

@testset "scaling" begin
    (; centres, factors) = Mercer.scaling(fit(X, y; scale=:range, unscaled=[1, 3], calibration=:platt, calibration_folds=3.0))
    @test all(extrema((X[2, :] .- centres[2]) .* factors[2]) .≈ (-1, 1))
    @test centres[[1, 3]] == [0, 0] && factors[[1, 3]] == [1, 1]
end

@testset "reports" begin
    model = fit(X, y .== 1; C=2, tolerance)
    report, (; alpha, slack, status) = Mercer.report(model), Mercer.sample_reports(model)
    @test report.primal_objective ≈ report.dual_objective rtol = 1e-6
    @test only(report.problems).bounded == count(==(2), alpha) > 0
    @test findall(!=(:not_support), status) == sort(Mercer.support_indices(model))
    @test agree(slack, max.(0, 1 .- ifelse.(y .== 1, 1, -1) .* vec(scores(model, X))))
    @test_throws "from 1 to 1" Mercer.sample_reports(model, 2)
    @test repr(model) == "Model(c_svc, $(report.support_vectors) support vectors)"
    @test contains(repr(MIME"text/plain"(), model), r"rbf\(gamma=.*C=2.0.*of 120 samples"s)
end

@testset "single samples" begin
    model = fit(Q, string.(y); calibration=:platt)
    predictor = Mercer.Predictor(model)
    @test predict.(predictor, eachcol(Q)) == predict(model, Q)
    sample = Q[:, 1]
    for x in Any[sample, Float32.(sample), sparse(sample), Rational.(sample), view(permutedims(Q), 1, :)]
        @test agree(scores(predictor, x), scores(model, Q)[:, 1])
    end
    @test pair_scores(predictor, sample) == pair_scores(model, Q)[:, 1]
    @test probabilities(predictor, sample) == probabilities(model, Q)[:, 1]
    @test_throws MercerError predict(predictor, [1.0])
    allocated(predictor, x) = @allocated predict(predictor, x)
    allocated(predictor, sample)
    @test allocated(predictor, sample) == 0
end

@testset "messages spell names as Julia does" begin
    @test_throws "cache_mb is `-1`" fit(X, y; cache_mb=-1)
    @test_throws r"nu_svr has no option `vote_ties`; it is for c_svc" fit(X, targets; machine=:nu_svr, vote_ties=:first)
    @test_throws r"`my_wish`: choose from .*max_seconds" fit(X, y; my_wish=1)
    @test_throws "absent/max-seconds.model" Mercer.load("absent/max-seconds.model")
    @test_throws r"^MercerError: cost is" svmtrain(X, y; cost=-1)
    @test_throws r"^MercerError: cachesize is" svmtrain(X, y; cachesize=-1)
end
