shared_letters(a, b) = length(intersect(a, b))
const words = ["cat", "cart", "act", "tact", "dog", "good", "gold", "log"]
const word_classes = repeat([:a, :o]; inner=4)

@testset "the model file" begin
    path = joinpath(mktempdir(), "modèle")
    for (labels, read_back) in Any[(10y, 10.0y), (Symbol.(:class, y), string.(:class, y))]
        model = fit(X, labels; calibration=:platt)
        Mercer.save(path, model)
        loaded = Mercer.load(path)
        @test probabilities(loaded, X_new) == probabilities(model, X_new)
        @test Mercer.classes(loaded) == sort(unique(read_back))
        @test count(predict(loaded, X) .== read_back) == count(predict(model, X) .== labels)
        @test sprint(Mercer.save, model) == read(path, String)
    end
    @test failure(() -> Mercer.load(path * ".absent")).status == :io
    @test failure(() -> Mercer.load(IOBuffer(read(path)[1:(end - 1)]))).status == :invalid_model
    @test_throws "not over objects" Mercer.load(path; objects=words)

    model = fit(X, y; kernel=gaussian)
    Mercer.save(path, model)
    @test_throws "kernel again" predict(Mercer.load(path), X)
    @test scores(open(io -> Mercer.load(io; kernel=gaussian), path), X_new) == scores(model, X_new)

    model = fit(words, word_classes; kernel=shared_letters)
    Mercer.save(path, model)
    @test_throws "give all" Mercer.load(path; kernel=shared_letters)
    loaded = Mercer.load(path; kernel=shared_letters, objects=words)
    @test scores(loaded, ["tract", "old"]) == scores(model, ["tract", "old"])
end

@testset "LIBSVM's model file" begin
    path, model = tempname(), fit(X, 10y; vote_ties=:first)
    Mercer.save_libsvm(path, model)
    @test "label 10 20 30" in readlines(path)
    @test predict(Mercer.load(path), X_new) == predict(model, X_new)
    @test startswith(repr(MIME"text/plain"(), Mercer.load(path)), r".*c_svc"s)
    @test_throws "cannot hold scaling" Mercer.save_libsvm(path, fit(X, y; scale=:range))
end

@testset "copies outlive their originals" begin
    mixed = Kernel.over_samples(gaussian) + Kernel.rbf()
    cases() = Any[(fit(X, Symbol.(y)), X_new), (fit(X, y; kernel=mixed), X_new),
        (fit(words, word_classes; kernel=shared_letters), ["tract", "old"]),
        (Mercer.Predictor(fit(X, y)), X_new[:, 1])]
    copies = [round_trip.(cases()) deepcopy.(cases())]
    fitted_kernel = round_trip(Mercer.kernel(fit(X, y; kernel=mixed)))
    GC.gc()
    for (i, (original, data)) in enumerate(cases()), (copy, _) in copies[i, :]
        @test typeof(copy) == typeof(original)
        @test scores(copy, data) == scores(original, data)
        @test predict(copy, data) == predict(original, data)
    end
    @test Mercer.gram(fitted_kernel, X) ≈ Mercer.gram(mixed, X)
end

@testset "serialization reaches a new process" begin
    path = tempname()
    model = fit(X, Symbol.(y); kernel=Kernel.over_samples(dot) + Kernel.rbf())
    serialize(path, (model, X_new, scores(model, X_new)))
    check = "using Mercer, Serialization
        model, X, expected = deserialize(ARGS[1])
        exit(scores(model, X) != expected)"
    @test success(`$(Base.julia_cmd()) --project=$(Base.active_project()) -e $check $path`)
end

@testset "the collector frees a model" begin
    @noinline weakly_held() = WeakRef(fit(X, y; kernel=gaussian).handle)
    handles = [weakly_held() for _ in 1:3]
    GC.gc(), GC.gc()
    @test all(weak -> isnothing(weak.value), handles)
    model = fit(X, y)
    finalize(model.handle)
    @test failure(() -> predict(model, X)).status == :invalid_argument
end
