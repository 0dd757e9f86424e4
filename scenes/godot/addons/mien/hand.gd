class_name MienHand
extends RefCounted
## The newest reading of one hand.

## Whether it is in view.
var present: bool
## "left" or "right": the person's own.
var side: String
## The settled gesture's code, from 1 (none) to 7 (ok), or 0 while it is not in view.
var code: int
## "none", "open", "fist", "point", "victory", "thumbs_up" or "ok"; or "nobody".
var gesture: String
## From 0, straight, to 1, thumb first.
var curls: PackedFloat32Array
## The wrist, in metres from between its owner's eyes, along the axes of a head that faces +Z.
var position: Vector3
## The turn, in the same axes, of a hand whose fingers point along +Y and whose palm faces +Z.
var rotation: Quaternion
## MediaPipe's 21 landmarks, wrist first: x and y in shares of the camera's picture, then depth.
var points: PackedVector3Array


func _init(of_side := "nobody") -> void:
	side = of_side
	rest()


## The rotation that these four numbers stand for, or none if they are all zero.
static func quaternion_of(values: Array) -> Quaternion:
	var raw := Quaternion(values[0], values[1], values[2], values[3])
	return raw.normalized() if raw.length() > 0.5 and raw.length() < 2 else Quaternion.IDENTITY


## Take it out of view.
func rest() -> void:
	present = false
	code = 0
	gesture = "nobody"
	curls = [0, 0, 0, 0, 0]
	position = Vector3.ZERO
	rotation = Quaternion.IDENTITY
	points = []
	points.resize(21)


## Take one message of state: `field` is the last part of its address.
func take(field: String, tags: String, values: Array) -> void:
	match field + "," + tags:
		"present,i":
			present = values[0] != 0
		"side,s":
			side = values[0]
		"gesture,i":
			code = values[0]
		"gestureName,s":
			gesture = values[0]
		"curls,fffff":
			curls = values
		"position,fff":
			position = Vector3(values[0], values[1], values[2])
		"rotation,ffff":
			rotation = quaternion_of(values)
		_ when field == "points" and tags == "fff".repeat(21):
			for index in 21:
				points[index] = Vector3(
					values[3 * index], values[3 * index + 1], values[3 * index + 2]
				)
