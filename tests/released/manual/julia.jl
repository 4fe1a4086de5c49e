using Mercer

X = [randn(2, 50) randn(2, 50) .+ 3]  # a sample in each column
y = repeat(["low", "high"]; inner=50)

svm = svmtrain(X, y; kernel=Kernel.RadialBasis, cost=10.0)
labels, decision_values = svmpredict(svm, X)

model = fit(X, y; machine=:c_svc, C=10, scale=:standard, calibration=:platt)
predict(model, X)        # classes, of the type of y
scores(model, X)         # a column for each sample
probabilities(model, X)  # a row for each of Mercer.classes(model), which are sorted
Mercer.report(model).converged

transform(fit(X; machine=:kernel_pca, components=2), X)
log_densities(fit(X; machine=:density), X)

predictor = Mercer.Predictor(model)  # one sample at a time, with no allocation
predict(predictor, [2.5, 3.0])

overlap(x, z) = sum(min.(exp.(x), exp.(z)))
fit(X, y; kernel=overlap)
fit(X, y; kernel=Kernel.normalized(Kernel.over_samples(overlap)) + 0.5 * Kernel.rbf(gamma=2))

shared_letters(a, b) = length(intersect(a, b))
spelling = fit(["cat", "cart", "dog", "gold"], [:a, :a, :o, :o]; kernel=shared_letters)
@assert predict(spelling, ["tract", "old"]) == [:a, :o]

cross_validate(X, y; folds=10, C=10).metrics.accuracy

(; model, best, score) = tune(X, y; calibration=:platt)  # chooses the scaling, gamma and C
tune(X, y; grid=(C=[1, 10], kernel=[:linear, :rbf, overlap]), metric=:auc).trials

Mercer.bounds(fit(X, y; kernel=:linear), X, y)
Mercer.minimize_risk(X, y, :degree => 1:3; kernel=:polynomial).best

using Serialization

serialize("spelling.jls", spelling)  # keeps the labels' type, the callable and the objects
predict(deserialize("spelling.jls"), ["tact"])

Mercer.save("guide.model", model)  # for any later version, C, C++, R and the command line
predict(Mercer.load("guide.model"), X)
