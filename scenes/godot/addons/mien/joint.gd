extends RefCounted
## A bone or a node that turns about the character's axes, however its own axes lie.

var _node: Node3D
var _bone: int
var _rest: Quaternion
var _axes: Quaternion


## `bone` is an index into `node` if that is a skeleton, or else -1.
func _init(node: Node3D, bone: int, character: Basis) -> void:
	_node = node
	_bone = bone
	var world := node.global_basis
	_rest = node.quaternion
	if bone >= 0:
		var skeleton := node as Skeleton3D
		world *= skeleton.get_bone_global_rest(bone).basis
		_rest = skeleton.get_bone_rest(bone).basis.get_rotation_quaternion()
	_axes = (character.inverse() * world).get_rotation_quaternion()


func turn(rotation: Quaternion) -> void:
	if not is_instance_valid(_node):
		return
	var local := _rest * _axes.inverse() * rotation * _axes
	if _bone >= 0:
		(_node as Skeleton3D).set_bone_pose_rotation(_bone, local)
	else:
		_node.quaternion = local
