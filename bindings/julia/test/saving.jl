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

# A copy as JLD2 and BSON make one: field by field, with no constructor or finalizer, and with each
# pointer at `address`. JLD2 gives 0, and BSON the address in the process that saved it.
function walked(@nospecialize(value), address::Int, seen=IdDict())
    walk(@nospecialize(part)) = walked(part, address, seen)
    type = typeof(value)
    value isa Ptr && return type(address)
    value isa Union{Real,String,Symbol,Type,Enum,Array{<:Real}} && return value
    value isa Array && return copyto!(similar(value), Any[walk(item) for item in value])
    value isa Dict && return type(key => walk(item) for (key, item) in value)
    return get!(seen, value) do
        fields = Any[walk(getfield(value, field)) for field in 1:nfields(value)]
        @ccall jl_new_structv(type::Any, fields::Ptr{Any}, length(fields)::UInt32)::Any
    end
end

@testset "a copy of the fields works, with pointers at $address" for address in (0, 8)
    mixed = Kernel.over_samples(gaussian) + Kernel.rbf()
    for (original, data) in Any[(fit(X, Symbol.(y)), X_new), (fit(X, y; kernel=mixed), X_new),
        (fit(words, word_classes; kernel=shared_letters), ["tract", "old"]),
        (Mercer.Predictor(fit(X, y; kernel=mixed)), X_new[:, 1])]
        copy = walked(original, address)
        @test copy.handle.pointer == Ptr{Cvoid}(address)
        tasks = [Threads.@spawn scores(copy, data) for _ in 1:(copy isa Mercer.Model ? 4 : 1)]
        @test all(==(scores(original, data)), fetch.(tasks))
        @test predict(walked(copy, address), data) == predict(original, data)
    end
    svm, calibrator = svmtrain(X, string.(y); probability=true), Mercer.Calibrator(X[1, :], y .> 1)
    @test svmpredict(walked(svm, address), X_new) == svmpredict(svm, X_new)
    @test repr(MIME"text/plain"(), walked(svm, address)) == repr(MIME"text/plain"(), svm)
    @test probabilities(walked(calibrator, address), X[1, :]) == probabilities(calibrator, X[1, :])
    @test Mercer.gram(walked(Mercer.kernel(fit(X, y; kernel=mixed)), address), X) ≈ Mercer.gram(mixed, X)
    @test Mercer.report(fit(X, y; start=walked(fit(X, y), address))).iterations < Mercer.report(fit(X, y)).iterations
end

@testset "objects that release $(basename(path)) saved" for path in
        filter(endswith(".jls"), readdir(joinpath(@__DIR__, "saved"); join=true))
    saved = deserialize(path)
    # A score need only be exact to a share of its fit's tolerance.
    same(found, expected) = size(found) == size(expected) && maximum(abs, found - expected) < 2.5e-4
    @test length(saved.models) >= 18 && length(saved.svms) >= 4
    for (model, data, expected) in saved.models
        @test same(scores(model, data), expected)
    end
    for (svm, (labels, values)) in saved.svms
        found = svmpredict(svm, saved.X)
        @test same(found[2], values) && svm.ntrain == size(saved.X, 2)
        # A sample on the boundary may fall on either side.
        is_clear = vec(any(>(1e-3) ∘ abs, values; dims=1))
        @test svm.SVMtype == NuSVR ? same(found[1], labels) : found[1][is_clear] == labels[is_clear]
    end
    @test Mercer.gram(saved.kernel[1], saved.X) ≈ saved.kernel[2]
    @test probabilities(saved.calibrator[1], saved.X[1, :]) ≈ saved.calibrator[2]
    @test predict(saved.tuning[1].model, saved.X) == saved.tuning[2]
    @test contains(repr(MIME"text/plain"(), saved.tuning[1]), "4 trials")
end

@testset "the collector frees a model" begin
    @noinline weakly_held() = WeakRef(fit(X, y; kernel=gaussian).handle)
    handles = [weakly_held() for _ in 1:3]
    GC.gc(), GC.gc()
    @test all(weak -> isnothing(weak.value), handles)
    model = fit(X, y)
    expected = predict(model, X)
    finalize(model.handle)
    @test predict(model, X) == expected
end
