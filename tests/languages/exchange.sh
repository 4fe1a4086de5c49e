#!/usr/bin/env bash
# The command line's part in `run`.
set -euo pipefail

# Writes the rows with the label that an awk expression gives them.
labelled() { awk "{ print $1, \"1:\" \$1, \"2:\" \$2, \"3:\" \$3 }" table; }
quietly() { mercer "$@" 2>errors || { cat errors >&2 && return 1; }; }

# shellcheck disable=SC2016
{
    labelled '$4' >classes
    labelled '$5' >targets
    labelled '($4 ? -2 : 7)' >numbers
}

report() {
    local outputs
    case $1 in
    *-kernel-pca.model) quietly transform "$1" classes >values ;;
    *)
        [[ $1 == *-density.model ]] && outputs=log-densities || outputs=scores
        quietly predict "$1" classes >labels
        quietly predict "$1" classes --show $outputs | paste -d' ' labels - >values
        ;;
    esac
    awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^-?[0-9]/) $i = sprintf("%.17g", $i); print }' values >"$1.sh"
}

train() {
    quietly train "${@:2}" -o "sh-$1.model"
    report "sh-$1.model"
}

if (($# == 0)); then
    for machine in {c,l2,nu}-svc crammer-singer weston-watkins lee-lin-wahba one-class kernel-{pca,lda} perceptron; do
        train "$machine" classes --machine "$machine" --gamma 0.5
    done
    for machine in {epsilon,nu}-svr; do train "$machine" targets --machine "$machine" --gamma 0.5; done
    train density classes --machine density
    train numbers numbers --kernel laplacian
    train regression targets --machine epsilon-svr --scale standard
    awk 'BEGIN { split("pear äpfel fig", names) } { print $1 "," $2 "," $3 "," names[$4 + 1] }' table >names.csv
    train names names.csv --label 4 --calibration temperature
fi
for model; do report "$model"; done

if (($# == 0)); then
    quietly train people --impute median --scale range -o sh.people
    quietly train reads.fasta --label 2 --kernel 'normalized(spectrum(length=4))' -o sh.reads
else
    for model in *.people; do
        quietly predict "$model" people --show scores | awk '{ printf "%.17g\n", $1 }' >"$model.sh"
    done
    for model in *.reads; do
        quietly predict "$model" reads.fasta --show scores | awk '{ printf "%.17g\n", $1 }' >"$model.sh"
    done
fi
