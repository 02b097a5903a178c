#!/usr/bin/env bash
# Builds the cherry sample that floret's figures are measured on, from its two public repositories.
#   usage: build.sh NEW_FOLDER [BBCH72_URL[#REVISION] BBCH81_URL[#REVISION]]
# CherryBBCH72 and CherryBBCH81 were labelled by Apeinans, Sondors, Litavniece, Kodors, Zarembo and Feldmane
# (doi:10.3390/drones8120734, doi:10.17770/etr2024vol2.8013), and are under CC BY 4.0.
set -euo pipefail
(($# == 1 || $# == 3)) || { sed -n '2,3s/^# //p' "$0" >&2 && exit 2; }
out=${1%/}
mirror=https://github.com/ai-agriculture-circuits-and-systems
sources=("${2:-$mirror/CherryBBCH72#b57d54179dcf51daff38619b745bb199e505b4fb}"
  "${3:-$mirror/CherryBBCH81#6cd29d71dadd2e0ed8c35f9e73c32597984e47e0}")
[[ ! -e $out ]] || { echo "$out exists; choose a new folder" >&2 && exit 2; }

# The set appears whole or not at all.
mkdir -p -- "$(dirname -- "$out")"
work=$(mktemp -d -- "$out.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
for class in 0 1; do
  source=${sources[class]}
  [[ $source == *#* ]] || source+='#HEAD'
  git clone --quiet --no-checkout -- "${source%#*}" "$work/$class"
  git -C "$work/$class" -c core.autocrlf=false checkout --quiet "${source##*#}" -- data/images data/labels
done

mkdir -p "$work"/set/{images,labels}/{train,val}
while read -r split photo numbers; do
  [[ $split == '#' ]] && continue
  for number in $numbers; do
    tile=${photo}_$number
    class=0
    [[ -f $work/0/data/images/$tile.jpg ]] || class=1
    [[ -f $work/$class/data/images/$tile.jpg ]] || { echo "neither repository has $tile.jpg" >&2 && exit 1; }
    cp "$work/$class/data/images/$tile.jpg" "$work/set/images/$split/"
    # Each source has one class, which becomes the date of the shoot. A tile without a label file shows no fruit.
    labels=$work/$class/data/labels/$tile.txt
    [[ -f $labels ]] || labels=/dev/null
    awk -v class="$class" '{ sub(/\r$/, "") } NF { $1 = class; print }' <"$labels" >"$work/set/labels/$split/$tile.txt"
  done
done <"$(dirname "$0")/tiles.txt"
cp "$(dirname "$0")/data.yaml" "$work/set/"
mv -- "$work/set" "$out"
echo "Built $out/data.yaml"
