# Quarters are exact in every type below.
const Q = round.(4X) ./ 4 .* (abs.(X) .> 0.5)

@testset "every layout gives the same model" begin
    expected = scores(fit(Q, y; tolerance), Q)
    spaced = zeros(6, 240)
    spaced[1:2:end, 2:2:end] = Q
    rows = permutedims(Q)
    layouts = Any[Float32.(Q), rows', view(spaced, 1:2:6, 2:2:240), view(reverse(Q), 3:-1:1, 120:-1:1),
        view(rows', :, 1:120), view(Q, :, collect(1:120)), PermutedDimsArray(rows, (2, 1)),
        Rational{Int}.(Q), sparse(Q), sparse(rows)', SparseMatrixCSC{Float32,Int32}(Q),
        transpose(SparseMatrixCSC{Float64,Int32}(rows)), SparseMatrixCSC{Float64,Int16}(Q),
        view(sparse(Q), :, 1:120)]
    dense = fit(Q, y; tolerance)
    for layout in layouts
        @test agree(scores(fit(layout, y; tolerance), Q), expected)
        @test agree(scores(dense, layout), expected)
    end
    @test predict(dense, zeros(3, 0)) == Int[]
end

@testset "floats are read in place" begin
    wide = randn(Xoshiro(1), 2000, 120)
    model, rows = fit(wide, y), permutedims(wide)
    for layout in Any[wide, Float32.(wide), rows', view(wide, :, 120:-1:1), view(rows', :, 1:120),
        sparse(wide), sparse(rows)']
        predict(model, layout)
        @test @allocated(predict(model, layout)) < sizeof(wide) / 20
    end
    # A model keeps its file's bytes, which hold the support vectors.
    @test @allocated(fit(wide, y)) < sizeof(model.bytes) + sizeof(wide) / 20
end

struct Unordered
    name::String
end

@testset "labels of any type" begin
    expected = predict(fit(X, y), X_new)
    for classes in Any[["a", "b=2", "ü\0"], [:a, :b, :c], [-1.5, -0.0, 7], Unordered.(["a", "b", "c"]),
        typemax(Int) .- [2, 1, 0], Any["1", 1, nothing]]
        model = fit(X, classes[y])
        @test isequal(Mercer.classes(model), classes)
        @test isequal(predict(model, X_new), classes[expected])
        @test eltype(predict(model, X_new)) == eltype(classes)
    end
    @test predict(fit(X, y .== 1), X_new) isa Vector{Bool}
    @test @inferred(predict(fit(X, y), X_new)) == expected
end

@testset "weights" begin
    twice = [1:120; findall(==(2), y)]
    expected = scores(fit(X[:, twice], y[twice]; gamma=0.5, tolerance), X_new)
    @test agree(scores(fit(X, y; gamma=0.5, tolerance, sample_weight=1 .+ (y .== 2)), X_new), expected)
    @test agree(scores(fit(X, y; gamma=0.5, tolerance, class_weight=2 => 2), X_new), expected)
    names = ["a", "b=2", "c"][y]
    @test agree(scores(fit(X, names; gamma=0.5, tolerance, class_weight=Dict("b=2" => 2)), X_new), expected)
    without_first = fit(X, names; sample_weight=y .> 1, class_weight=:balanced)
    @test Mercer.classes(without_first) == sort(unique(predict(without_first, X))) == ["b=2", "c"]
end

@testset "`weights` still has its three older meanings" begin
    each = 1 .+ (y .== 2)
    model = fit(X, y .== 1; kernel=:linear, sample_weight=each)
    @test Mercer.weights(fit(X, y .== 1; kernel=:linear, weights=each)) == Mercer.linear_weights(model)
    @test svmtrain(X, y; weights=Dict(2 => 3)).coefs == svmtrain(X, y; class_weight=Dict(2 => 3)).coefs != svmtrain(X, y).coefs

    held_out = scores(model, X)
    for measure in (
        (; keywords...) -> [bound.value for bound in Mercer.bounds(model, X, y .== 1; keywords...)],
        (; keywords...) -> probabilities(Mercer.Calibrator(held_out, y .== 1; keywords...), held_out),
        (; keywords...) -> Mercer.probability_metric(:log_loss, repeat([0.2, 0.5, 0.3], 1, 120), y; keywords...))
        @test measure(weights=each) == measure(sample_weight=each)
        @test_throws "not both" measure(weights=each, sample_weight=each)
    end
    @test_throws "not both" fit(X, y; weights=each, sample_weight=each)
    @test_throws "not both" svmtrain(X, y; weights=Dict(2 => 3), class_weight=Dict(2 => 3))
end

@testset "bad data is named" begin
    @test_throws "120 labels for 3 samples, one in each column" fit(X', y)
    @test_throws "2 weights for 120" fit(X, y; sample_weight=[1, 2])
    @test_throws "labels are missing" fit(X, [missing; y[2:end]])
    @test_throws "must be numbers, but one is missing" fit([1 missing], [1, 2])
    @test_throws "labels of epsilon_svr must be numbers" fit(X, string.(y); machine=:epsilon_svr)
    @test_throws "9 is not one of the classes" fit(X, y; class_weight=Dict(9 => 2))
    @test failure(() -> fit([1 NaN], [1, 2])).status == :invalid_data
    @test failure(() -> fit(X, [NaN; y[2:end]])).status == :invalid_data
    @test_throws "a row is a sample" predict(fit(X, y), X[1:2, :])
    @test_throws "a sample in each column" fit(X[1, :], y)
    @test_throws "a row is a sample" predict(fit(X, y), X[1, :])
end
