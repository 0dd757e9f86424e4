extends Node3D
## A mirror: the character copies your face and hands, and the caption follows the signals.

## The camera's field of view for the face alone, and with the hands.
const CLOSE := 20.0
const WIDE := 33.0

var _hands_gone_for := INF

@onready var _caption: Label = $Caption
@onready var _notice: Label = $Notice
@onready var _launcher: MienLauncher = $MienLauncher


func _ready() -> void:
	# Most of the paint is in the vertex colours, which Godot 4.7 may import switched off.
	for part: MeshInstance3D in $Character.find_children("*", "MeshInstance3D"):
		part.get_active_material(0).vertex_color_use_as_albedo = true


func _process(delta: float) -> void:
	var hands: Dictionary = $MienReceiver.faces[0].hands
	_hands_gone_for = 0.0 if hands.left.present or hands.right.present else _hands_gone_for + delta
	$Camera.fov = lerpf($Camera.fov, WIDE if _hands_gone_for < 3 else CLOSE, 1 - exp(-4 * delta))


func _on_face_entered(_id: int) -> void:
	_caption.text = "neutral"


func _on_emotion_changed(_id: int, _code: int, emotion: String) -> void:
	_caption.text = emotion


func _on_gesture_changed(_id: int, _code: int, gesture: String, _side: String) -> void:
	_caption.text = $MienReceiver.faces[0].emotion if gesture == "none" else gesture


func _on_waved(_id: int, _side: String) -> void:
	_caption.text = "Hello!"


func _on_nobody(_id := -1) -> void:
	_caption.text = "Nobody is in view"


func _on_stream_stopped() -> void:
	_caption.text = "Waiting for Mien"


func _on_launcher_exited(_status: int) -> void:
	if "demo" in _launcher.arguments:
		_notice.text = "Mien does not start. The Debugger panel has the command to try."
		return
	_notice.text = "Mien could not use a camera, so this is its demo clip."
	_launcher.arguments += PackedStringArray(["demo", "--loop"])
	_launcher.start()
