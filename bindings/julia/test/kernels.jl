@testset "each kernel is its formula" begin
    A, B = [1 2 0; 0 -1 3], [2 1 0; 1 2 0; 0 0 1]
    rbf, linear = Kernel.rbf(gamma=1 // 2), Kernel.linear()
    left, right = X[:, 1:7], X_new[:, 1:4]
    xs, zs = collect.(eachcol(left)), collect.(eachcol(right))
    for (kernel, formula) in Any[
        (linear, dot), (:linear, dot), (Kernel.Linear, dot), (rbf, gaussian),
        (Kernel.rbf(sigma=1), gaussian), ("rbf(gamma=0.5)", gaussian), (gaussian, gaussian),
        (Kernel.polynomial(gamma=1e-7, degree=2, coef0=1), (x, z) -> (1e-7 * (x ⋅ z) + 1)^2),
        (Kernel.sigmoid(gamma=0.1, coef0=-1), (x, z) -> tanh(0.1 * (x ⋅ z) - 1)),
        (Kernel.laplacian(gamma=2), (x, z) -> exp(-2 * norm(x - z, 1))),
        (Kernel.laplacian(gamma=2, norm=2), (x, z) -> exp(-2 * norm(x - z))),
        (Kernel.quadratic(B), (x, z) -> dot(x, B, z)),
        (2 * rbf + linear * rbf * 3 + 1, (x, z) -> (2 + 3 * (x ⋅ z)) * gaussian(x, z) + 1),
        (Kernel.normalized(linear), (x, z) -> x ⋅ z / norm(x) / norm(z)),
        (Kernel.on_subset(rbf, [1, 3]), (x, z) -> gaussian(x[[1, 3]], z[[1, 3]])),
        (Kernel.on_matrix(linear, A), (x, z) -> (A * x) ⋅ (A * z)),
        (Kernel.on_features(x -> x[1:2] .^ 2, linear, 2), (x, z) -> x[1:2] .^ 2 ⋅ z[1:2] .^ 2),
        (Kernel.outer(sum), (x, z) -> sum(x) * sum(z)),
        (Kernel.over_samples(gaussian) + linear, (x, z) -> gaussian(x, z) + x ⋅ z),
        (Kernel.over_blocks((X, Z) -> X' * Z), dot)]
        expected = Float64[Base.invokelatest(formula, x, z) for x in xs, z in zs]
        @test Mercer.gram(kernel, left, right) ≈ expected
        @test Mercer.gram(round_trip(kernel), left, right) ≈ expected
    end
    @test Mercer.gram(gaussian, xs, zs) ≈ pairwise(gaussian, left, right)
end

@testset "a Gram matrix gives its kernel's model" begin
    kernel = Kernel.rbf(gamma=0.5)
    model = fit(Mercer.gram(kernel, X), y; kernel=Kernel.precomputed(), tolerance)
    @test agree(scores(model, Mercer.gram(kernel, X, X_new)), scores(fit(X, y; kernel, tolerance), X_new))
end

@testset "Mercer's condition" begin
    @test Mercer.check_kernel(:rbf, X).valid
    distance(x, z) = norm(x - z)
    finding = Mercer.check_kernel(distance, X)
    @test !finding.valid && finding.samples == 120 && finding.asymmetry == 0
    @test finding.smallest_eigenvalue ≈ eigmin(pairwise(distance, X, X))
    @test Mercer.check_kernel(-, [1, 2, 4]).asymmetry == 6
end

@testset "text, and errors" begin
    kernel = 0.5 * Kernel.rbf(gamma=2) + Kernel.linear()
    @test repr(Kernel.parse(string(kernel))) == repr(kernel) == "Kernel(0.5*rbf(gamma=2) + linear)"
    @test Mercer.is_universal(kernel) && !Mercer.is_universal(:linear)
    @test_throws MercerError -1 * kernel
    @test_throws "unknown kernel `rfb`" fit(X, y; kernel=:rfb)
    @test_throws "neither a kernel nor callable" fit(X, y; kernel=2)
    @test_throws "count from 1" Kernel.on_subset(kernel, 0:1)
    @test_throws DimensionMismatch Kernel.quadratic(ones(2, 3))
end
