# Julia's part in `run`.

using Mercer, Printf

const table = stack(line -> parse.(Float64, split(line)), readlines("table"))
const X, classes = table[1:3, :], Int.(table[4, :])
overlap(x, z) = sum(min.(x, z))

text(name::String) = name
text(number::Real) = @sprintf("%.17g", number)

function report(model, path)
    machine = Mercer.machine(model)
    columns = if machine == :kernel_pca
        transform(model, X)
    else
        values = machine == :density ? log_densities(model, X)' : scores(model, X)
        vcat(permutedims(text.(predict(model, X))), text.(values))
    end
    write("$path.julia", join(join(text.(column), ' ') * '\n' for column in eachcol(columns)))
end

function train(path, model)
    Mercer.save(path, model)
    report(model, path)
end

if isempty(ARGS)
    for machine in Mercer.machines()
        y = (classification=classes, regression=table[5, :], unsupervised=nothing)[Mercer.task(machine)]
        gamma = machine == :density ? nothing : 0.5
        train("julia-$(replace(String(machine), '_' => '-')).model", fit(X, y; machine, gamma))
    end
    train("julia-names.model", svmtrain(X, ["pear", "äpfel", "fig"][classes .+ 1]).model)
    train("julia-numbers.model", fit(X, ifelse.(classes .== 0, 7, -2); kernel=Kernel.rbf() + Kernel.linear()))
    train("julia-regression.model", fit(Float32.(X), table[5, :]; machine=:epsilon_svr))
    train("julia-callback.model", fit(X, classes; kernel=overlap, multiclass=:one_vs_all))
end
for path in ARGS
    report(Mercer.load(path; kernel=contains(path, "callback") ? overlap : nothing), path)
end

cells = stack(line -> replace(String.(split(line)), "NA" => missing), readlines("people")[2:end])
people = (grade=cells[3, :], job=cells[2, :], age=[ismissing(age) ? age : parse(Float64, age) for age in cells[1, :]])
isempty(ARGS) && Mercer.save("julia.people", fit(people, String.(cells[4, :]); impute=:median))
for path in (isempty(ARGS) ? [] : filter(endswith(".people"), readdir()))
    write("$path.julia", join(text.(scores(Mercer.load(path), people)) .* '\n'))
end

reads, bound = eachrow(stack(line -> String.(split(line)), readlines("reads")))
isempty(ARGS) && Mercer.save("julia.reads", fit(reads, bound; kernel=Kernel.normalized(Kernel.subsequence(length=3))))
for path in (isempty(ARGS) ? [] : filter(endswith(".reads"), readdir()))
    write("$path.julia", join(text.(scores(Mercer.load(path), reads)) .* '\n'))
end
