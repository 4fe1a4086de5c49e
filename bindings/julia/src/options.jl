# Machines and their options, which all come from the library's table.

const Name = Union{Symbol,AbstractString}

"""
    Mercer.machines() -> Vector{Symbol}

The machines that [`fit`](@ref) can train, such as `:c_svc`.
"""
machines() = julia_name.(@strings mercer_machine_names())

"""
    Mercer.task(machine) -> Symbol

What a machine does: `:classification`, `:regression`, or `:unsupervised` if it takes no labels.
"""
task(machine::Name) = Symbol(only(@strings mercer_machine_task(library_name(machine)::Cstring)))

"""
    Mercer.options([machine]) -> Vector{Symbol}

The keywords that [`fit`](@ref) takes as options of this machine, or of any.
"""
function options(machine::Union{Name,Nothing}=nothing)
    name = isnothing(machine) ? C_NULL : library_name(machine)
    return julia_name.(@strings mercer_option_names(name::Cstring))
end

"""
    Mercer.describe(option) -> NamedTuple

An option's `help`, its `type` (`:number`, `:integer`, `:choice` or `:text`), its range of `values` in
words, its `choices`, and its `default`, which is `nothing` where the help says what happens.
"""
function describe(option::Name)
    field(name) = @strings mercer_option_describe(library_name(option)::Cstring, name::Cstring)
    return (help=only(field("help")), type=option_type(option), values=only(field("values")),
        choices=julia_name.(field("choices")), default=option_value(option, field("default")))
end

option_type(option::Name) =
    Symbol(only(@strings mercer_option_describe(library_name(option)::Cstring, "type"::Cstring)))

# An option's text, if it has any, as a value that sets it again.
function option_value(option::Name, texts::Vector{String})
    isempty(texts) && return nothing
    text, type = only(texts), option_type(option)
    type == :number && return parse(Float64, text)
    type == :integer && return something(tryparse(Int, text), parse(UInt64, text))
    type == :choice && return text in ("true", "false") ? text == "true" : julia_name(text)
    return text
end

# The library's message, with options and machines spelled as keywords and symbols are.
function with_julia_names(message::String)
    startswith(message, "unknown option") && return replace(message, '-' => '_')
    return replace(counting_from_one(message), r"(?<![\w/.-])[a-z][a-z0-9]*(-[a-z]+)+(?![\w/-]|\.\w)" => function (word)
        name = julia_name(String(word))
        return name in options() || name in machines() ? String(name) : word
    end)
end

function counting_from_one(message::String)
    next(place) = replace(place, r"\d+" => number -> string(parse(Int, number) + 1))
    return replace(message, r"\b(?:rows?|column) \d[^():;]*? \((?:both )?counting from 0\)" => function (phrase)
        replace(replace(phrase, r" \([^()]*\)$" => ""), r"\b(?:rows?|column|index|and) \d+" => next)
    end)
end

function params_handle(machine::String, kernel::Union{KernelFunction,Nothing},
        @nospecialize(classes::Classes), options::Dict{Symbol,Any})
    params = @create params mercer_params_new(machine::Cstring)
    isnothing(kernel) || @call mercer_params_set_kernel(params::Ptr{Handle}, kernel::Ptr{Handle})
    for name in sort!(String.(keys(options)))
        value = options[Symbol(name)]
        if name == "class_weight" && !(value isa Union{Name,Nothing})
            set_class_weights(params, classes, value)
        elseif !isnothing(value)
            set_option(params, library_name(Symbol(name)), name == "positive_class" ? class_text(classes, value) : value)
        end
    end
    return keeping(params, kernel)
end

set_option(params::Handle, name::String, @nospecialize(value)) = @call mercer_params_set_str(
    params::Ptr{Handle}, name::Cstring, (option_text(name, value)::String)::Cstring)

option_text(::String, value::Name) = library_name(value)
option_text(::String, value::Integer) = string(value)
option_text(::String, values::AbstractVector{<:Integer}) = join(values, ',')

function option_text(::String, value::Real)
    number = Float64(value)
    return isinteger(number) && abs(number) <= maxintfloat() ? string(Int(number)) : string(number)
end

option_text(name::String, value) = throw(ArgumentError(
    "$(julia_name(name)) is $(repr(value)) but must be a number, a symbol or a string"))

# What the library calls a class.
function class_text(@nospecialize(classes::Classes), @nospecialize(class))
    isempty(classes.values) && return class isa Real ? option_text("", Float64(class)) : string(class)
    at = only(positions(Any[class], classes.values))
    return isnothing(classes.names) ? option_text("", classes.labels[at]) : classes.names[at]
end

function set_class_weights(params::Handle, @nospecialize(classes::Classes), weights)
    for (class, weight) in (weights isa Pair ? (weights,) : weights)
        at = only(positions(Any[class], classes.values))
        if isnothing(classes.names)
            @call mercer_params_set_class_weight(params::Ptr{Handle}, classes.labels[at]::Cdouble,
                weight::Cdouble)
        else
            set_option(params, "class-weight", "$(classes.names[at])=$(Float64(weight))")
        end
    end
end
