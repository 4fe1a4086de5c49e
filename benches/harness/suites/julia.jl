# Times fitting and predicting through the Julia package, and prints JSON. See julia.py for the arguments.

using Mercer

const form, folder = ARGS[1:2]
const features, repeats = parse.(Int, ARGS[3:4])
const cost, gamma, tolerance, cache_mb = parse.(Float64, ARGS[5:8])

function read_part(name)
    numbers = reinterpret(Float64, read(joinpath(folder, name)))
    samples = length(numbers) ÷ (features + 1)
    return reshape(numbers[(samples + 1):end], features, samples), Int.(numbers[1:samples])
end

function measure(train, apply)
    (X, y), (X_test, y_test) = read_part("train"), read_part("test")
    fit_seconds, predict_seconds, accuracy = Inf, Inf, NaN
    # The first round also compiles.
    for _ in 0:repeats
        fit_seconds = min(fit_seconds, @elapsed model = train(X, y))
        predict_seconds = min(predict_seconds, @elapsed predictions = apply(model, X_test))
        accuracy = count(predictions .== y_test) / length(y_test)
    end
    println("""{"fit_seconds": $fit_seconds, "predict_seconds": $predict_seconds, "accuracy": $accuracy}""")
end

if form == "fit"
    measure((X, y) -> fit(X, y; C=cost, gamma, tolerance, cache_mb), predict)
else
    measure((X, y) -> svmtrain(X, y; cost, gamma, tolerance, cachesize=cache_mb), first ∘ svmpredict)
end
