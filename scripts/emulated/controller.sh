#!/usr/bin/env bash
# Builds the reference rail controller for an Uno and a Mega, and scans against the Mega, with its own bootloader, under
# simavr. The simulation runs in real time, so it needs a free core. Run scripts/build.sh first. On Debian it needs:
#   apt install g++ clang-tidy simavr libsimavr-dev libelf-dev gcc-avr avr-libc arduino-core-avr
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
floret=${FLORET:-$root/build/bin/floret}
arduino=/usr/share/arduino/hardware/arduino/avr
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

build_sketch() {
  local chip=$1 variant=$2
  local flags=(-Os "-mmcu=$chip" -DF_CPU=16000000L -DDECIMAL_DIG=__DECIMAL_DIG__ -ffunction-sections -fdata-sections
    "-I$arduino/cores/arduino" "-I$arduino/variants/$variant")
  avr-g++ "${flags[@]}" -std=gnu++11 -Wall -Wextra -Werror -include Arduino.h -x c++ -c \
    "$root/firmware/rail_controller/rail_controller.ino" -o sketch.o
  avr-gcc "${flags[@]}" -w -std=gnu++11 -fno-exceptions -Wl,--gc-sections sketch.o "$arduino"/cores/arduino/{hooks,wiring,wiring_digital}.c \
    "$arduino"/cores/arduino/{main,abi,Print,HardwareSerial,HardwareSerial0}.cpp -lm -o "$variant.elf"
  avr-objcopy -O ihex -R .eeprom "$variant.elf" "$variant.hex"
}
build_sketch atmega328p standard
build_sketch atmega2560 mega
g++ -std=c++20 -O2 -Wall -Wextra -Werror "$root/scripts/emulated/board.cpp" -lsimavr -o board
clang-tidy --quiet "$root/scripts/emulated/board.cpp" -- -std=c++20 2>/dev/null
"$floret" data synth --rig demo --out row >/dev/null

# scan EVENT LEAD_MM: sets the variables that the board prints, and the number of targets sent.
scan() {
  rm -f can.log
  ./board "$arduino/bootloaders/stk500v2/stk500boot_v2_mega2560.hex" mega.hex "$1" "$floret" scan --rig demo \
    --set "rail.lead_mm=$2" --boxes row/boxes.json --cycles 1 --can can.log row/frames >result 2>messages
  # shellcheck source=/dev/null
  source result
  targets=$(grep -c ' 181#' can.log || true)
  echo "$1: $(tr '\n' ' ' <result)targets=$targets"
}
expect() {
  "$@" && return
  echo "failed: $*" >&2
  cat messages >&2
  exit 1
}
declare status halt_ms top_speed largest_jump lowest rests

# At 5 pulses a millimetre, each stop must be reached to the pulse, counted from the first.
scan none 40
expect test "$status" = 0 -a "$targets" -gt 0
steps=$(awk -F, '{ for (i = NF - 6; i <= NF; ++i) printf "%d ", $i - $(i - 1) }' <<<"$rests")
expect test "$steps" = "550 550 550 550 550 550 550 "
expect test "$top_speed" -le 3000 -a "$largest_jump" -le 400 -a "$lowest" -ge -250

# At 50 a millimetre the first move lasts over a second, and a halt must cut it short.
for trial in "emergency:emergency stop" "limit:far limit switch" "restart:restarted" sigint:cancelled sigterm:cancelled; do
  scan "${trial%%:*}" 4
  expect test "$status" = 1 -a "$targets" = 0 -a "$halt_ms" -le 50
  expect grep -q "${trial#*:}" messages
done
# Nothing can send STOP after SIGKILL, so the controller's watchdog must end a move of over four seconds.
scan sigkill 1
expect test "$targets" = 0 -a "$halt_ms" -le 1100
echo "The controller passed."
