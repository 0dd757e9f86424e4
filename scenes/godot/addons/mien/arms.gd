extends RefCounted
## A humanoid's chest, arms and fingers, which take the bone rotations that Mien has solved.
##
## Those are in axes that any skeleton can find in its own rest pose: +Z runs along the bone, and +Y
## to the thumb's side.

const Joint := preload("joint.gd")
const Names := preload("names.gd")
const _DIGITS := {
	"Thumb": "thumb", "Index": "index", "Middle": "mid", "Ring": "ring", "Little": "little|pinky"
}
const _THUMB_BONES := ["Metacarpal", "Proximal", "Distal"]
const _FINGER_BONES := ["Proximal", "Intermediate", "Distal"]
## The direction of a left arm that hangs.
const _HANGING := Vector3(0.309, -0.951, 0)

var _skeleton: Skeleton3D
var _character: Basis
var _links := {}


## `character` has the axes of a model that faces +Z.
func _init(skeleton: Skeleton3D, character: Basis) -> void:
	_skeleton = skeleton
	_character = character
	for side: String in ["left", "right"]:
		var pattern := "(({0}|{1})(hand|wrist)|(hand|wrist)({0}|{1}))".format([side, side[0]])
		for bone in skeleton.get_bone_count():
			if Names.is_bone(skeleton.get_bone_name(bone), pattern):
				_bind_arm(side, bone)
				break


func is_empty() -> bool:
	return _links.is_empty()


## How far the chest is turned.
func chest() -> Quaternion:
	return _links["chest"].turn if "chest" in _links else Quaternion.IDENTITY


## Go `share` of the way to these rotations, by bone name. With none, the arms hang.
func follow(bones: Dictionary, share: float) -> void:
	for name: String in _links:
		var link: Dictionary = _links[name]
		var target: Quaternion = (
			link.above * bones[name] * link.undo if name in bones else link.idle
		)
		link.turn = link.turn.slerp(target.normalized(), share).normalized()
		link.joint.turn(link.turn)


func _bind_arm(side: String, hand: int) -> void:
	var above: Array[int] = []
	var bone := _skeleton.get_bone_parent(hand)
	while bone >= 0:
		if not _is(bone, "twist|roll|arm.*[._]00\\d$"):
			above.append(bone)
		bone = _skeleton.get_bone_parent(bone)
	if above.size() < 3:
		return
	var level := Quaternion.IDENTITY
	if above.size() > 3 and _is(above[2], "shoulder|clavicle|collar"):
		_link(side + "Shoulder", above.pop_at(2), level, level)
	_link("chest", above[2], level, level)
	var upper := _axes(_span(above[1], above[0]), Vector3.BACK)
	var lower := _axes(_span(above[0], hand), Vector3.BACK)
	_link_with_twists(side + "UpperArm", above[1], level, upper)
	_link_with_twists(side + "LowerArm", above[0], upper, lower)
	var hanging := _HANGING * Vector3(1 if side == "left" else -1, 1, 1)
	_links[side + "UpperArm"].idle = _axes(hanging, Vector3.BACK) * upper.inverse()
	_bind_hand(side, hand, lower)


func _bind_hand(side: String, hand: int, lower: Quaternion) -> void:
	var digits := {}
	for digit: String in _DIGITS:
		digits[digit] = _below(hand).filter(_is.bind(_DIGITS[digit]))
		if digit != "Thumb":
			digits[digit] = digits[digit].filter(func(bone): return not _is(bone, "carpal|palm"))
	var along := lower * Vector3.BACK
	var across := Vector3.BACK
	if digits.Index and digits.Middle and digits.Little:
		along = _span(hand, digits.Middle[0])
		across = _span(digits.Little[0], digits.Index[0])
	var palm := _axes(along, across)
	_link(side + "Hand", hand, lower, palm)
	for digit: String in digits:
		var bones: Array = digits[digit].slice(0, 3)
		var names := _THUMB_BONES if digit == "Thumb" else _FINGER_BONES
		var up := palm * (Vector3(0, 1, -1) if digit == "Thumb" else Vector3.UP)
		var parent := palm
		for index in bones.size():
			var own := parent
			if index + 1 < bones.size():
				own = _axes(_span(bones[index], bones[index + 1]), up)
			_link(side + digit + names[index], bones[index], parent, own)
			parent = own


func _link_with_twists(name: String, bone: int, parent: Quaternion, own: Quaternion) -> void:
	_link(name, bone, parent, own)
	for child in _skeleton.get_bone_children(bone):
		var spelling := _skeleton.get_bone_name(child)
		if spelling.begins_with(name + "Twist"):
			_link(spelling, child, own, own)


func _link(name: String, bone: int, parent: Quaternion, own: Quaternion) -> void:
	_links[name] = {
		"joint": Joint.new(_skeleton, bone, _character),
		"above": parent,
		"undo": own.inverse(),
		"idle": Quaternion.IDENTITY,
		"turn": Quaternion.IDENTITY,
	}


func _is(bone: int, pattern: String) -> bool:
	return RegEx.create_from_string("(?i)" + pattern).search(_skeleton.get_bone_name(bone)) != null


func _below(bone: int) -> Array:
	var found := []
	for child in _skeleton.get_bone_children(bone):
		found += [child] + _below(child)
	return found


func _span(from: int, to: int) -> Vector3:
	var start := _skeleton.get_bone_global_rest(from).origin
	var end := _skeleton.get_bone_global_rest(to).origin
	return (_character.inverse() * _skeleton.global_basis * (end - start)).normalized()


static func _axes(along: Vector3, up: Vector3) -> Quaternion:
	if along.cross(up).is_zero_approx():
		return Quaternion.IDENTITY
	return Basis.looking_at(along, up, true).get_rotation_quaternion()
