# Half of these sequences have a motif.
const motifs = [isodd(i) for i in 1:60]
const sequences = let random = Xoshiro(5)
    [randstring(random, "ACGT", 15) * (has ? "GATTACA" : randstring(random, "ACGT", 7)) for has in motifs]
end

substrings(text, length) = [join(collect(text)[at:(at + length - 1)]) for at in 1:(Base.length(text) - length + 1)]
shared_substrings(a, b) = sum(x == z for x in substrings(a, 3), z in substrings(b, 3))

@testset "kernels of histograms and others are their formulas" begin
    counts = abs.(X[:, 1:6])
    @test Mercer.gram(Kernel.chi2(gamma=2), counts) ≈
          pairwise((x, z) -> exp(-2 * sum(@. (x - z)^2 / (x + z))), counts, counts)
    @test Mercer.gram(Kernel.intersection(), counts) ≈ pairwise((x, z) -> sum(min.(x, z)), counts, counts)
    @test Mercer.gram(Kernel.matern(gamma=2, nu=0.5), counts) ≈ Mercer.gram(Kernel.laplacian(gamma=2, norm=2), counts)
    @test string(Kernel.anova(degree=2) + Kernel.additive_chi2() + Kernel.hellinger() * Kernel.cosine() +
                 Kernel.tanimoto()) == "anova(degree=2) + additive_chi2 + hellinger*cosine + tanimoto"
    @test_throws "row 2, column 1 is -1" Mercer.gram(:hellinger, [1.0 -1.0; 2.0 3.0])
end

@testset "a vector of strings" begin
    kernel = Kernel.spectrum(length=3)
    @test Mercer.gram(kernel, ["bananä", "anä"]) == [4 1; 1 1]
    @test Mercer.gram(Kernel.spectrum(length=1, ignore_case=true), ["aA"]) == fill(4, 1, 1)
    model = fit(sequences, motifs; kernel, tolerance)
    @test agree(scores(model, sequences), scores(fit(sequences, motifs; kernel=shared_substrings, tolerance), sequences))
    @test Mercer.support_vectors(model) == sequences[Mercer.support_indices(model)]
    @test predict(Mercer.Predictor(model), sequences[1]) == predict(model, sequences)[1]
    loaded = Mercer.load(IOBuffer(sprint(Mercer.save, model)))
    @test scores(loaded, sequences) == scores(round_trip(model), sequences) == scores(model, sequences)
    kernels = Kernel.normalized.([Kernel.mismatch(length=4), Kernel.subsequence(decay=0.6), Kernel.weighted_degree()])
    @test tune(sequences, motifs; grid=(; kernel=kernels)).score > 0.9
    @test Mercer.check_kernel(kernels[2], sequences).valid
    @test_throws "a sample is missing" fit([sequences[2:end]; missing], motifs; kernel)
    @test_throws "the rows have none" predict(model, X)
end

@testset "strings beside other columns" begin
    table = (lab=repeat(["a", "b", "c"], 20), seq=sequences, depth=X[1, 1:60])
    kernel = Kernel.normalized(Kernel.spectrum()) + Kernel.rbf()
    model = fit(table, motifs; kernel, strings=:seq)
    @test count(predict(model, table) .== motifs) > 54
    @test scores(model, table[(:depth, :seq, :lab)]) == scores(model, table)
    @test_throws "name one with `strings`" fit(table, motifs; kernel)
    @test_throws "no column :seq" predict(model, table[(:lab, :depth)])
end
