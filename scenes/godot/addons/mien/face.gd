class_name MienFace
extends RefCounted
## The newest reading of one face. Left is the person's own left.

const Names := preload("names.gd")
const _MOST_SCORES := 32
const _MOST_BONES := 64

## The id that signals carry, or -1 while nobody is in this slot.
var id: int
## The settled emotion's code, from 1 (joy) to 7 (neutral), or 0 for nobody.
var code: int
## Its name, or that of one of the person's own expressions, whose codes start at 8.
var emotion: String
## How fully the emotion is shown, from 0 to 1.
var intensity: float
## The mouth's code, from 1 (neutral) to 5 (smile_open), or 0 for nobody.
var mouth_code: int
var mouth: String
## "positive", "negative", "neutral" or "doubt".
var valence: String
## Where the face is, in shares of the camera's picture.
var box: Rect2
## The turn of a head that faces +Z at rest, as a glTF model's does.
var rotation: Quaternion
## Metres from the camera, as a Camera3D at the origin sees it.
var position: Vector3
## Degrees from the head: x grows to the person's left, and y downwards.
var gaze: Vector2
## Each emotion's probability, by name.
var scores := {}
## The 52 ARKit shapes, from 0 to 1, by name.
var shapes := {}
## How far the receiver's `voice` is this face's, from 0 to 1. The shapes then include it. With no
## camera it is 1 in the first slot, whose shapes and rotation the voice alone moves.
var speaking: float
## The MienHands "left" and "right". They and what follows need Mien's `--hands`.
var hands := {"left": MienHand.new("left"), "right": MienHand.new("right")}
## The turn of the chest, as `rotation` is the head's.
var lean: Quaternion
## Each side's, placed as a hand's `position` is.
var shoulders := {}
var elbows := {}
## The rotations that a MienDriver gives the chest, the arms and the fingers, by bone name.
var bones := {}


func _init() -> void:
	rest()


## Empty the slot.
func rest() -> void:
	id = -1
	code = 0
	emotion = "nobody"
	intensity = 0.0
	speaking = 0.0
	mouth_code = 0
	mouth = "nobody"
	valence = "neutral"
	box = Rect2()
	rotation = Quaternion.IDENTITY
	position = Vector3.ZERO
	gaze = Vector2.ZERO
	for scored in Names.EMOTIONS + scores.keys():
		scores[scored] = 0.0
	for shape in Names.shapes():
		shapes[shape] = 0.0
	lean = Quaternion.IDENTITY
	bones.clear()
	for side: String in hands:
		hands[side].rest()
		shoulders[side] = Vector3.ZERO
		elbows[side] = Vector3.ZERO


## Take one message of state: `field` follows the slot in its address, and `item` is the rest.
func take(field: String, item: String, tags: String, values: Array) -> void:
	match field + "," + tags:
		"shape,f" when item in shapes:
			shapes[item] = clampf(values[0], 0.0, 1.0)
		"score,f" when item.uri_decode() in scores or scores.size() < _MOST_SCORES:
			scores[item.uri_decode()] = clampf(values[0], 0.0, 1.0)
		"id,i", "code,i", "intensity,f", "valence,s":
			set(field, values[0])
		"speaking,f":
			speaking = clampf(values[0], 0.0, 1.0)
		"name,s":
			emotion = values[0]
		"mouth,i":
			mouth_code = values[0]
		"mouthName,s":
			mouth = values[0]
		"box,ffff":
			box = Rect2(values[0], values[1], values[2], values[3])
		"head,fff":
			rotation = _turn(values)
		"position,fff":
			position = Vector3(values[0], values[1], values[2])
		"gaze,ff":
			gaze = Vector2(values[0], values[1])
		"bone,ffff" when item in bones or bones.size() < _MOST_BONES:
			bones[item] = MienHand.quaternion_of(values)
		"body,fff" when item == "lean":
			lean = _turn(values)
		"body,fff" when item.get_file() in hands:
			var joints := shoulders if item.begins_with("shoulder") else elbows
			joints[item.get_file()] = Vector3(values[0], values[1], values[2])
		_ when field == "hand" and item.get_base_dir() in hands:
			hands[item.get_base_dir()].take(item.get_file(), tags, values)


## Godot's default order, YXZ, is Mien's: yaw, then pitch, then roll.
static func _turn(degrees: Array) -> Quaternion:
	return Quaternion.from_euler(Vector3(degrees[1], degrees[0], degrees[2]) * (PI / 180))
