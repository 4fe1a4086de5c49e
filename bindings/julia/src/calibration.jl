# Probabilities from anyone's scores, and how good probabilities are.

"""
    Mercer.Calibrator(scores, y; method=:platt, classes, sample_weight)

Fit a map from scores to probabilities, by `:platt`, `:temperature` or `:isotonic`. Use the scores of
samples that the scorer was not trained on, whose true classes are `y`. To calibrate a model of
Mercer's, give [`fit`](@ref) the option `calibration` instead.

`scores` has a column for each sample, and a row for each of `classes`, which are by default those of
`y` in order. Two classes need just one row, or a vector, which is positive for the second.
`probabilities(calibrator, scores)` applies the map. `weights` is an older name for `sample_weight`.
"""
mutable struct Calibrator{T} <: Owner
    handle::Handle
    const bytes::Vector{UInt8}
    const classes::Vector{T}
end

rebuilt(calibrator::Calibrator) = calibrator_from_bytes(calibrator.bytes)

calibrator_from_bytes(bytes::Vector{UInt8}) =
    @create calibrator mercer_calibrator_from_bytes(bytes::Ptr{UInt8}, length(bytes)::Csize_t)

function Calibrator(scores::AbstractVecOrMat, y::AbstractVector; method::Name=:platt,
        classes::AbstractVector=first(in_order(y, "labels")), sample_weight=nothing, weights=nothing)
    values = score_matrix(scores)
    truth, weights = truth_of(values, y, classes, or_weights(:sample_weight, sample_weight, weights))
    handle = @create calibrator mercer_calibrator_fit(library_name(method)::Cstring,
        values::Ptr{Cdouble}, size(values, 2)::Csize_t, size(values, 1)::Csize_t, truth::Ptr{Int64},
        weights::Ptr{Cdouble})
    count = @value Int mercer_calibrator_classes(handle::Ptr{Handle})
    count == length(classes) || throw(DimensionMismatch(
        "the scores are for $count classes, but `classes` lists $(length(classes))"))
    warn(@strings mercer_calibrator_warnings(handle::Ptr{Handle}))
    bytes = @vector UInt8 mercer_calibrator_to_bytes(handle::Ptr{Handle})
    return Calibrator(handle, bytes, collect(classes))
end

score_matrix(scores::AbstractMatrix) = floats(scores, "scores")
score_matrix(scores::AbstractVector) = reshape(floats(scores, "scores"), 1, :)

# Each sample's class as a position, and its weight, after checking that there is one of each.
function truth_of(values::Matrix{Float64}, y::AbstractVector, classes::AbstractVector, weights)
    check_length(y, values, "labels")
    isnothing(weights) || check_length(weights, values, "weights")
    return positions(y, classes) .- 1, isnothing(weights) ? C_NULL : floats(weights, "weights")
end

classes(calibrator::Calibrator) = copy(calibrator.classes)

function probabilities(calibrator::Calibrator, scores::AbstractVecOrMat)
    values = score_matrix(scores)
    result = Matrix{Float64}(undef, length(calibrator.classes), size(values, 2))
    @call mercer_calibrator_probabilities(calibrator::Ptr{Handle}, values::Ptr{Cdouble},
        size(values, 2)::Csize_t, size(values, 1)::Csize_t, result::Ptr{Cdouble},
        length(result)::Csize_t)
    return result
end

Base.show(io::IO, calibrator::Calibrator) =
    print(io, "Calibrator(", length(calibrator.classes), " classes)")

"""
    Mercer.probability_metric(metric, probabilities, y; classes, sample_weight) -> Float64

Measure `:log_loss`, `:brier_score` or `:expected_calibration_error`; lower is better. `probabilities`
has a column for each sample, and a row for each of `classes`, which are by default those of `y` in order.
`weights` is an older name for `sample_weight`.
"""
function probability_metric(metric::Name, probabilities::AbstractMatrix, y::AbstractVector;
        classes::AbstractVector=first(in_order(y, "labels")), sample_weight=nothing, weights=nothing)
    values = floats(probabilities, "probabilities")
    size(values, 1) == length(classes) || throw(DimensionMismatch(
        "the probabilities are for $(size(values, 1)) classes, but `classes` lists $(length(classes))"))
    truth, weights = truth_of(values, y, classes, or_weights(:sample_weight, sample_weight, weights))
    return @value Float64 mercer_probability_metric(library_name(metric)::Cstring, values::Ptr{Cdouble},
        size(values, 2)::Csize_t, size(values, 1)::Csize_t, truth::Ptr{Int64}, weights::Ptr{Cdouble})
end
