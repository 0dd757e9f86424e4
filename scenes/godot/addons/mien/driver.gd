class_name MienDriver
extends Node
## Gives a character one face's ARKit blend shapes, the turn of its head, and its arms and hands.
## A mesh that has visemes and no jawOpen speaks with those.

const Arms := preload("arms.gd")
const Joint := preload("joint.gd")
const Names := preload("names.gd")
const _NECK_SHARE := 0.35
## Seconds. It is slow, so that the face does not snap to rest when someone leaves.
const _RELAXING := 0.25

@export var receiver: MienReceiver
## A mesh, or any node above the character's meshes and skeleton.
@export var character: Node3D
## Which face to follow, when Mien runs with `--faces N`.
@export_range(0, 7) var slot := 0
## Seconds of smoothing, which fills in between the camera's frames.
@export_range(0.0, 0.5, 0.01, "suffix:s") var smoothing := 0.03
## More spellings: from the name of a blend shape in your mesh to an ARKit name or a viseme.
@export var aliases := {}
## Move the chest, the arms and the fingers, once Mien sends them: see the launcher's Hands.
@export var move_arms := true

@export_group("Head")
@export var turn_head := true
## The head's bone or node. If this is empty, the usual names are looked for.
@export var head_name := ""
## Tick it if the model faces -Z. One from a glTF file faces +Z.
@export var faces_negative_z := false

var _targets: Array[Dictionary] = []
var _head: Joint
var _neck: Joint
var _arms: Arms
var _has_bones := false
var _has_voice := false
var _shapes := {}
var _rotation := Quaternion.IDENTITY


func _init() -> void:
	# After the receiver and any animation.
	process_priority = 100


func _ready() -> void:
	bind()


func _process(delta: float) -> void:
	if not is_instance_valid(receiver):
		return
	var face := receiver.faces[slot]
	var seconds := smoothing if face.id >= 0 or face.speaking > 0 else _RELAXING
	var share := 1.0 - exp(-delta / seconds) if seconds > 0 else 1.0
	for shape: String in face.shapes:
		_shapes[shape] = lerpf(_shapes.get(shape, 0.0), face.shapes[shape], share)
	# Until there is a voice, the visemes are left to the game's own lip sync.
	_has_voice = _has_voice or receiver.voice.present
	for viseme: String in Names.VISEMES if _has_voice else []:
		var weight: float = receiver.voice.visemes[viseme] * face.speaking
		_shapes[viseme] = lerpf(_shapes.get(viseme, 0.0), weight, share)
	for target in _targets:
		if is_instance_valid(target.mesh) and target.shape in _shapes:
			target.mesh.set_blend_shape_value(target.index, _shown(target.shape))
	_rotation = _rotation.slerp(face.rotation, share).normalized()
	_turn(_follow_arms(face, share).inverse() * _rotation)


## Find the character's shapes and bones. Call it again after changing the character.
func bind() -> void:
	_targets.clear()
	if not (receiver and character):
		push_warning("Mien: %s needs a receiver and a character." % name)
		return
	var nodes: Array[Node] = [character]
	nodes.append_array(character.find_children("*", "Node3D", true, false))
	for node in nodes:
		if node is MeshInstance3D and node.mesh is ArrayMesh:
			_bind_shapes(node)
	if _targets.is_empty():
		push_warning("Mien: %s has no blend shapes with ARKit or viseme names." % character.name)
	var axes := character.global_basis * Basis(Vector3.UP, PI if faces_negative_z else 0.0)
	_bind_head(nodes, axes)
	_bind_arms(nodes, axes)


## Returns the turn of the chest, which the neck and the head must undo.
func _follow_arms(face: MienFace, share: float) -> Quaternion:
	if move_arms and face.bones and not _has_bones:
		_has_bones = true
		if character and not _arms:
			push_warning("Mien: %s has no arms to move. Untick Move Arms." % character.name)
	if not (move_arms and _has_bones and _arms):
		return Quaternion.IDENTITY
	_arms.follow(face.bones, share)
	return _arms.chest()


func _turn(rotation: Quaternion) -> void:
	if turn_head and _head:
		var below := Quaternion.IDENTITY
		if _neck:
			below = Quaternion.from_euler(rotation.get_euler() * _NECK_SHARE)
			_neck.turn(below)
		_head.turn(below.inverse() * rotation)


func _bind_shapes(mesh: MeshInstance3D) -> void:
	# A mesh may hold one shape under two spellings, and both would move the same skin twice.
	var found := {}
	var visemes := {}
	for index in mesh.get_blend_shape_count():
		var spelling := String(mesh.mesh.get_blend_shape_name(index))
		var alias: String = aliases.get(spelling, spelling)
		var meant := Names.meaning(alias)
		var viseme := Names.viseme_of(alias)
		if meant and (meant not in found or spelling == meant[0]):
			found[meant] = {"mesh": mesh, "index": index, "shape": meant[0]}
		elif viseme and (viseme not in visemes or spelling in aliases):
			visemes[viseme] = {"mesh": mesh, "index": index, "shape": viseme}
	_targets.append_array(found.values())
	# The ARKit shapes include the voice, so both kinds would open the mouth twice.
	if ["jawOpen", ""] not in found:
		_targets.append_array(visemes.values())


func _bind_arms(nodes: Array[Node], axes: Basis) -> void:
	_arms = null
	_has_bones = false
	for skeleton: Skeleton3D in nodes.filter(func(node): return node is Skeleton3D):
		var arms := Arms.new(skeleton, axes)
		if not arms.is_empty():
			_arms = arms
			return


func _bind_head(nodes: Array[Node], axes: Basis) -> void:
	# A turn of ours must not be taken for the pose at rest.
	_turn(Quaternion.IDENTITY)
	_head = null
	_neck = null
	for skeleton: Skeleton3D in nodes.filter(func(node): return node is Skeleton3D):
		for bone in skeleton.get_bone_count():
			if _is_head(skeleton.get_bone_name(bone)):
				_head = Joint.new(skeleton, bone, axes)
				var parent := skeleton.get_bone_parent(bone)
				if parent >= 0 and Names.is_bone(skeleton.get_bone_name(parent), "neck"):
					_neck = Joint.new(skeleton, parent, axes)
				return
	var named := nodes.filter(func(node): return _is_head(node.name))
	if named:
		_head = Joint.new(named[0], -1, axes)
	elif turn_head:
		push_warning("Mien: %s has no head to turn. Set Head Name." % character.name)


func _is_head(spelling: String) -> bool:
	return spelling == head_name if head_name else Names.is_bone(spelling, "head")


## Looking up or down also moves the lid, and would prise a blink open or push it too far.
func _shown(shape: String) -> float:
	if shape.begins_with("eyeLookUp") or shape.begins_with("eyeLookDown"):
		var blink := "eyeBlinkLeft" if shape.ends_with("Left") else "eyeBlinkRight"
		return _shapes[shape] * (1.0 - _shapes[blink])
	return _shapes[shape]
