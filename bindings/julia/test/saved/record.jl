# Serializes objects of the installed version, with what they give, for releases.jl to open for good.
# Run it once for each release, with the oldest Julia that we support: a file opens only in later ones.

using LinearAlgebra, Mercer, Random, Serialization, SparseArrays

y = repeat(1:3, 10)
X = randn(Xoshiro(1), 2, 30) .+ y'
words = ["cat", "cart", "act", "dog", "good", "gold"]
shared_letters = length ∘ intersect
every_rule = Kernel.normalized(Kernel.over_samples(dot) + 1) * Kernel.on_subset(Kernel.rbf(gamma=1), [1]) +
             2 * Kernel.on_matrix(Kernel.quadratic([2;;]), [1 1]) + Kernel.outer(sum) +
             Kernel.on_features(reverse, Kernel.linear(), 2)

labels_for(machine) = get((classification=y, regression=X[1, :]), Mercer.task(machine), nothing)
models = Any[(fit(X, labels_for(machine); machine), X) for machine in Mercer.machines()]
push!(models, (fit(X, Symbol.(y); calibration=:platt, scale=:standard), X), (fit(sparse(X), y), X),
    (fit(X, y; kernel=every_rule), X), (fit(words, [1, 1, 1, 2, 2, 2]; kernel=shared_letters), ["tract", "old"]),
    (Mercer.Predictor(fit(X, y)), X[:, 1]))
svms = [svmtrain(X, string.(y); probability=true, weights=Dict("1" => 2.0)), svmtrain(X; nu=0.2),
    svmtrain(X, X[1, :]; svmtype=NuSVR), svmtrain(round.(Int, X), y; kernel=dot)]
kernel = Mercer.kernel(fit(X, y; kernel=Kernel.over_samples(dot) + Kernel.rbf()))
calibrator = Mercer.Calibrator(X[1, :], y .> 1)
tuning = tune(X, y; grid=(C=[1, 10], kernel=[:rbf, dot]), folds=2)

serialize(joinpath(@__DIR__, "$(Mercer.version()).jls"), (; X,
    models=Any[(model, data, scores(model, data)) for (model, data) in models],
    svms=Any[(svm, svmpredict(svm, X)) for svm in svms],
    kernel=(kernel, Mercer.gram(kernel, X)), calibrator=(calibrator, probabilities(calibrator, X[1, :])),
    tuning=(tuning, predict(tuning.model, X))))
