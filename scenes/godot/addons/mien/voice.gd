class_name MienVoice
extends RefCounted
## The newest reading of what Mien hears, whoever makes it.

const Names := preload("names.gd")

## Whether Mien listens to anything: see the launcher's Microphone.
var present: bool
## The loudness of all sound, from 0, at 60 dB below full scale, to 1.
var level: float
## The 14 visemes by name. They add up to about 1 in speech, and to 0 in silence, noise and music.
var visemes := {}
## The id of the face that speaks, or -1.
var speaker: int


func _init() -> void:
	rest()


## Fall silent.
func rest() -> void:
	present = false
	level = 0.0
	speaker = -1
	for viseme in Names.VISEMES:
		visemes[viseme] = 0.0


## Take one message of state: `field` follows "voice" in its address, and `item` is the rest.
func take(field: String, item: String, tags: String, values: Array) -> void:
	match field + "," + tags:
		"present,i":
			present = values[0] != 0
		"level,f":
			level = clampf(values[0], 0.0, 1.0)
		"speaker,i":
			speaker = values[0]
		"viseme,f" when item in visemes:
			visemes[item] = clampf(values[0], 0.0, 1.0)
