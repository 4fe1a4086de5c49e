# StatsBase exports `fit` and `predict` too, and Julia refuses a name that two modules export. So ours
# give way to StatsBase's, which learn to serve Mercer's calls.
module MercerStatsBaseExt

using Mercer: Labels, Mercer, Model, Predictor, Samples
using StatsBase: StatsBase

# No other package's `fit` begins with the data: by StatsBase's convention a model or its type comes first.
StatsBase.fit(X::Samples, y::Labels=nothing; keywords...) = Mercer.fit(X, y; keywords...)
StatsBase.predict(model::Union{Model,Predictor}, X; keywords...) = Mercer.predict(model, X; keywords...)

# A name with this mark, the one of `Base.@deprecate_moved`, loses such a clash and is otherwise as it was.
const MOVED = 2

function __init__()
    # A package that is being precompiled may not change another.
    @ccall(jl_generating_output()::Cint) == 0 || return
    foreach(name -> Base.deprecate(Mercer, name, MOVED), (:fit, :predict))
end

end
