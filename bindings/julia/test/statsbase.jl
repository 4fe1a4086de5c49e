# Mercer beside a stand-in for StatsBase, which has its identity and the two exports that clash with ours.

using Test

const packages = mktempdir()
function write_package(name, uuid, dependencies, code)
    mkpath(joinpath(packages, name, "src"))
    write(joinpath(packages, name, "Project.toml"), "name = \"$name\"\nuuid = \"$uuid\"\n[deps]\n$dependencies")
    write(joinpath(packages, name, "src", "$name.jl"), "module $name\n$code\nend")
end

const STATSBASE = "2913bbd2-ae8a-5f71-8c99-4fb6c76f3a91"
write_package("StatsBase", STATSBASE, "", """
    export ZScoreTransform, fit, predict
    struct ZScoreTransform end
    fit(::Type{ZScoreTransform}, X) = ZScoreTransform()
    predict(::ZScoreTransform, X) = :theirs""")
write_package("Client", "00000000-0000-0000-0000-000000000002",
    "Mercer = \"607cbd1d-e796-4b2a-a0e6-d0f338679dec\"\nStatsBase = \"$STATSBASE\"", """
    using Mercer, StatsBase
    using StatsBase: fit, predict
    const model = fit([0.0 1], [:a, :b])
    both(X) = predict(fit(ZScoreTransform, X), X), predict(model, X)""")
push!(LOAD_PATH, packages)

using Mercer, StatsBase
import Client

@testset "Mercer and StatsBase" begin
    X, y = [0.0 1], [:a, :b]
    @test predict(fit(ZScoreTransform, X), X) == :theirs
    @test predict(fit(X, y; C=10), X; threads=1) == Mercer.predict(Mercer.fit(X, y), X) == y
    @test Mercer.machine(fit(X)) == :one_class
    # This model was made in the process that precompiled the package.
    @test Client.both(X) == (:theirs, y)
end
