# Julia's part in `run`.

using Mercer, Printf

const table = stack(line -> parse.(Float64, split(line)), readlines("table"))
const X, classes = table[1:3, :], Int.(table[4, :])
overlap(x, z) = sum(min.(x, z))

text(name::String) = name
text(number::Real) = @sprintf("%.17g", number)

function report(model, path)
    open("$path.julia", "w") do io
        for (prediction, column) in zip(predict(model, X), eachcol(scores(model, X)))
            println(io, text(prediction), ' ', join(map(text, column), ' '))
        end
    end
end

function train(path, model)
    Mercer.save(path, model)
    report(model, path)
end

if isempty(ARGS)
    train("julia-names.model", svmtrain(X, ["pear", "äpfel", "fig"][classes .+ 1]).model)
    train("julia-numbers.model", fit(X, ifelse.(classes .== 0, 7, -2); kernel=Kernel.rbf() + Kernel.linear()))
    train("julia-regression.model", fit(Float32.(X), table[5, :]; machine=:epsilon_svr))
    train("julia-callback.model", fit(X, classes; kernel=overlap, multiclass=:one_vs_all))
end
for path in ARGS
    report(Mercer.load(path; kernel=contains(path, "callback") ? overlap : nothing), path)
end
