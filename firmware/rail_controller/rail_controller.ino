// A rail controller for floret, for an Arduino Uno or Mega and a STEP/DIR driver. docs/devices.md has the protocol and
// the wiring. It has run only in a simulator: try it with the motor off the screw first.

#include <avr/wdt.h>

// Wiring. Each switch is normally closed, to ground, so that a broken wire reads as a pressed switch.
const uint8_t step_pin = 2;
const uint8_t direction_pin = 5;
const uint8_t home_switch_pin = 9;
const uint8_t far_switch_pin = 10;
const uint8_t emergency_stop_pin = 11;
const uint8_t outward_level = HIGH;

// The rail, in pulses. These suit a 4 mm screw at 200 pulses a turn.
const long travel = 50000;
const float top_speed = 3000;  // a second
const float homing_speed = 1500;
const float start_speed = 200;    // from which the motor starts and stops without a ramp
const float acceleration = 6000;  // a second, each second
// Homing meets the switch at speed and brakes beyond it, so the carriage must be able to pass it by this much.
const long overtravel = 250;
// Pulse 0 lies this far from where the switch lets go, so that a carriage at home does not press it.
const long home_clearance = 25;

// A move halts when the host has been silent for this long. floret is told so, and keeps talking.
const unsigned long watchdog_ms = 1000;

enum Motion { resting, seeking_home, braking_at_home, leaving_home, moving };

Motion motion = resting;
bool is_homed = false;
bool was_emergency = false;
long position = 0;
long goal = 0;
float cruise_speed = 0;
float speed = 0;
unsigned long step_interval_us = 0;
unsigned long last_step_us = 0;
unsigned long last_heard_ms = 0;

char line[24];
uint8_t line_length = 0;

bool is_pressed(uint8_t pin) { return digitalRead(pin) == HIGH; }

// A motor that halts without a ramp may lose steps, so it must home again.
void halt() {
  motion = resting;
  is_homed = false;
}

void fail(const char* cause) {
  halt();
  Serial.print("ERR ");
  Serial.println(cause);
}

void start(Motion kind, long to, float cruise) {
  motion = kind;
  goal = to;
  cruise_speed = cruise;
  speed = start_speed;
  step_interval_us = 1e6 / speed;
  last_step_us = micros();
  digitalWrite(direction_pin, to > position ? outward_level : !outward_level);
}

void obey_move(const char* number) {
  char* end = nullptr;
  const long to = strtol(number, &end, 10);
  if (!is_homed) return fail("not homed");
  if (end == number || *end != '\0' || to < 0 || to > travel) return fail("outside the travel");
  start(moving, to, top_speed);
}

void obey_home() {
  is_homed = false;
  if (is_pressed(home_switch_pin)) return start(leaving_home, position + 2 * overtravel, start_speed);
  start(seeking_home, position - travel - 2 * overtravel, homing_speed);
}

void obey(const char* command) {
  if (strcmp(command, "STOP") == 0) return halt();
  if (strcmp(command, "PING") == 0) {
    if (motion == resting) {  // printing a number would delay a step
      Serial.print("WATCHDOG ");
      Serial.println(watchdog_ms);
    }
    Serial.println("PONG");
    return;
  }
  if (motion != resting) return fail("busy");
  if (is_pressed(emergency_stop_pin)) return fail("emergency stop");
  if (strcmp(command, "HOME") == 0) return obey_home();
  if (strncmp(command, "MOVE ", 5) == 0) return obey_move(command + 5);
  fail("unknown command");
}

void listen() {
  if (Serial.available() == 0) return;
  const char letter = Serial.read();
  last_heard_ms = millis();
  if (letter != '\n' && letter != '\r') {
    // A line that is too long ends as one that is unknown.
    if (line_length == sizeof line - 1) line[0] = '?';
    if (line_length < sizeof line - 1) line[line_length++] = letter;
    return;
  }
  line[line_length] = '\0';
  if (line_length > 0) obey(line);
  line_length = 0;
}

void watch_switches() {
  const bool is_emergency = is_pressed(emergency_stop_pin);
  if (is_emergency && !was_emergency) fail("emergency stop");
  was_emergency = is_emergency;
  if (motion == resting) return;
  if (millis() - last_heard_ms > watchdog_ms) return fail("the host is silent");
  if (goal > position && is_pressed(far_switch_pin)) return fail("far limit switch");

  const bool is_at_switch = is_pressed(home_switch_pin);
  if (motion == moving && goal < position && is_at_switch) return fail("home limit switch");
  if (motion == seeking_home && is_at_switch) {
    motion = braking_at_home;
    goal = position - static_cast<long>(speed * speed / (2 * acceleration));
  }
  if (motion == leaving_home && !is_at_switch) {
    position = -home_clearance;
    start(moving, 0, start_speed);
  }
}

void arrive() {
  if (motion == seeking_home) return fail("no home switch found");
  if (motion == leaving_home) return fail("the home switch stays pressed");
  if (motion == braking_at_home) return start(leaving_home, position + 2 * overtravel, start_speed);
  motion = resting;
  is_homed = true;
  Serial.print("OK ");
  Serial.println(position);
}

// A trapezoid: it speeds up until it cruises, and slows down once the rest of the way is needed for that.
void step_when_due() {
  if (motion == resting) return;
  if (position == goal) return arrive();
  if (micros() - last_step_us < step_interval_us) return;
  last_step_us = micros();
  digitalWrite(step_pin, HIGH);
  position += goal > position ? 1 : -1;
  const float change = acceleration * 1e-6 * step_interval_us;
  const bool must_brake = speed * speed > 2 * acceleration * labs(goal - position);
  speed = constrain(must_brake ? speed - change : speed + change, start_speed, cruise_speed);
  step_interval_us = 1e6 / speed;
  digitalWrite(step_pin, LOW);
}

void setup() {
  // If the loop ever hangs, the board restarts, which ends the pulses and tells floret.
  MCUSR = 0;
  wdt_enable(WDTO_250MS);
  pinMode(step_pin, OUTPUT);
  pinMode(direction_pin, OUTPUT);
  pinMode(home_switch_pin, INPUT_PULLUP);
  pinMode(far_switch_pin, INPUT_PULLUP);
  pinMode(emergency_stop_pin, INPUT_PULLUP);
  Serial.begin(115200);
  Serial.println("BOOT");
}

void loop() {
  wdt_reset();
  listen();
  watch_switches();
  step_when_due();
}
