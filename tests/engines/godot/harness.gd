extends Node
## Plays the demo scene a frame at a time, at a test's request.

var _callback := JavaScriptBridge.create_callback(_on_request)
var _window := JavaScriptBridge.get_interface("window")
var _imported := {}
var _demo: Node
var _receiver: MienReceiver
var _driver: MienDriver
var _wire := StreamPeerBuffer.new()
var _events := []
var _now := 0.0
var _stop_file := ""


func _ready() -> void:
	RenderingServer.render_loop_enabled = false
	_window.ask = _callback


func play(character: String) -> Dictionary:
	if _demo:
		_demo.free()
	_import(character).take_over_path("res://mien_demo/character.glb")
	var scene := ResourceLoader.load(
		"res://mien_demo/demo.tscn", "", ResourceLoader.CACHE_MODE_IGNORE
	)
	_demo = scene.instantiate()
	_receiver = _demo.get_node("MienReceiver")
	_driver = _demo.get_node("MienDriver")
	add_child(_demo)
	for node in [_demo] + _demo.get_children():
		node.set_process(false)
	# A browser has no UDP, so the packets come through another kind of PacketPeer.
	var peer := PacketPeerStream.new()
	peer.input_buffer_max_size = 1 << 22
	peer.stream_peer = _wire
	_receiver._peer = peer
	_receiver.listening = true
	for each in _receiver.get_script().get_script_signal_list():
		_receiver.connect(each.name, _note.bind(each.name))
	_events = []
	return {}


## Replace the character with a turned figure whose one mesh has these shapes, and whose head has
## axes of its own.
func figure(head_name: String, shapes: String, alias: String, meant: String) -> Dictionary:
	var mesh := MeshInstance3D.new()
	mesh.name = "face"
	var shaped := ArrayMesh.new()
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = PackedVector3Array([Vector3.ZERO, Vector3.UP, Vector3.RIGHT])
	var targets: Array[Array] = []
	for shape in shapes.split(","):
		shaped.add_blend_shape(shape)
		targets.append(arrays)
	shaped.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays, targets)
	mesh.mesh = shaped
	var head := Node3D.new()
	head.name = head_name
	head.rotation = Vector3(1, 2, 3)
	head.add_child(mesh)
	mesh.basis = head.basis.inverse()
	_driver.character = Node3D.new()
	_driver.character.rotation.y = 1
	_driver.character.add_child(head)
	_demo.add_child(_driver.character)
	_driver.aliases = {alias: meant}
	_driver.bind()
	return {}


## Replace the character with a turned skeleton. Each row is a bone's name, parent and place.
func humanoid(rows: String) -> Dictionary:
	var skeleton := Skeleton3D.new()
	for row in rows.split(";"):
		var words := row.split(",")
		var bone := skeleton.get_bone_count()
		var place := Vector3(float(words[2]), float(words[3]), float(words[4]))
		var rest := Transform3D(Basis.from_euler(Vector3(1, 2, 3) * bone), place)
		skeleton.add_bone(words[0])
		if words[1]:
			skeleton.set_bone_parent(bone, skeleton.find_bone(words[1]))
			rest = skeleton.get_bone_global_rest(skeleton.find_bone(words[1])).inverse() * rest
		skeleton.set_bone_rest(bone, rest)
	skeleton.reset_bone_poses()
	_driver.character = Node3D.new()
	_driver.character.rotation.y = 1
	_driver.character.add_child(skeleton)
	_demo.add_child(_driver.character)
	_driver.bind()
	return {}


## Each bone's place within the character, and then its rotation by rows.
func bones() -> Dictionary:
	var answer := {}
	var skeleton: Skeleton3D = _driver.character.find_children("*", "Skeleton3D", true, false)[0]
	var within := _driver.character.global_transform.inverse() * skeleton.global_transform
	for bone in skeleton.get_bone_count():
		var pose := within * skeleton.get_bone_global_pose(bone)
		var rows := pose.basis.transposed()
		answer[skeleton.get_bone_name(bone)] = [pose.origin, rows.x, rows.y, rows.z].map(_list)
	return {"bones": answer}


func hands() -> Dictionary:
	var face := _receiver.faces[0]
	var hand: MienHand = face.hands.left
	var all := [hand, face.hands.right, _receiver.unowned_hands[0], _receiver.unowned_hands[1]]
	return {
		"present": all.map(func(each): return each.present),
		"gesture": hand.gesture,
		"curls": Array(hand.curls),
		"position": _list(hand.position),
		"palm": _list(hand.rotation * Vector3.BACK),
		"tip": _list(hand.points[20]).slice(0, 2),
		"elbow": _list(face.elbows.right),
	}


func voice() -> Dictionary:
	var heard := _receiver.voice
	var answer := {"present": heard.present, "level": heard.level, "speaker": heard.speaker}
	return answer.merged({"visemes": heard.visemes, "speaking": _receiver.faces[0].speaking})


## Have the launcher ask for the microphone of this name.
func listen(microphone: String) -> Dictionary:
	var launcher: MienLauncher = _demo.get_node("MienLauncher")
	launcher.microphone = true
	launcher.microphone_name = microphone
	return {}


func face_negative_z() -> Dictionary:
	_driver.faces_negative_z = true
	_driver.bind()
	return {}


func follow(slot: String) -> Dictionary:
	_driver.slot = int(slot)
	return {}


func receive(datagrams: String) -> Dictionary:
	_wire.clear()
	for datagram in datagrams.split(","):
		_wire.put_u32(datagram.length() >> 1)
		_wire.put_data(datagram.hex_decode())
	_wire.seek(0)
	return {}


func frame(seconds: String) -> Dictionary:
	_now += float(seconds)
	_receiver._poll(_now)
	_driver._process(float(seconds))
	_demo._process(float(seconds))
	var face := _receiver.faces[_driver.slot]
	var answer := {"events": _events, "shapes": _shapes(), "head": _head(), "live": _receiver.live}
	answer.caption = _demo.get_node("Caption").text
	answer.face = {"id": face.id, "emotion": face.emotion, "scores": face.scores}
	answer.face.box = [face.box.position.x, face.box.position.y, face.box.size.x, face.box.size.y]
	answer.face.position = [face.position.x, face.position.y, face.position.z]
	answer.face.gaze = [face.gaze.x, face.gaze.y]
	_events = []
	return answer


## Run the launcher as if its time to listen were over, or as if Mien had failed.
func launch(how: String) -> Dictionary:
	var launcher: MienLauncher = _demo.get_node("MienLauncher")
	if how == "failed":
		launcher._report(1)
	else:
		launcher._start_at = 0
		launcher._process(0)
	return {"program": launcher._program()}


## Free a launcher that has started Mien, and that has this much patience.
func free_launcher(seconds: String) -> Dictionary:
	var launcher: MienLauncher = _demo.get_node("MienLauncher")
	launcher.patience = float(seconds)
	launcher.start()
	# A browser gives it no process id.
	launcher._pid = 99999
	_stop_file = launcher._stop_file
	var before := FileAccess.file_exists(_stop_file)
	launcher.free()
	var left := OS.has_environment("MIEN_STOP_FILE")
	return {"before": before, "after": FileAccess.file_exists(_stop_file), "variable": left}


func has_stop_file() -> Dictionary:
	return {"exists": FileAccess.file_exists(_stop_file)}


func picture() -> Dictionary:
	for label: Label in _demo.find_children("*", "Label"):
		label.hide()
	for node: Node3D in _demo.find_children("*", "Node3D", true, false):
		node.force_update_transform()
		if node is Skeleton3D:
			node.notification(Skeleton3D.NOTIFICATION_UPDATE_SKELETON)
	RenderingServer.force_draw()
	var png := get_viewport().get_texture().get_image().save_png_to_buffer()
	return {"png": Marshalls.raw_to_base64(png)}


func _list(point: Vector3) -> Array:
	return [point.x, point.y, point.z]


func _on_request(arguments: Array) -> void:
	var words := String(arguments[0]).split("\t")
	_window.answer = JSON.stringify(callv(words[0], words.slice(1)))


func _note(first = null, second = null, third = null, fourth = null, fifth = null) -> void:
	var values := [first, second, third, fourth, fifth].filter(func(each): return each != null)
	_events.append([values.pop_back()] + values)


## This build has no editor, whose importer reads a GLB with the same GLTFDocument.
func _import(character: String) -> PackedScene:
	if character not in _imported:
		var document := GLTFDocument.new()
		var state := GLTFState.new()
		document.append_from_file("res://%s.glb" % character, state)
		var root := document.generate_scene(state)
		_imported[character] = PackedScene.new()
		_imported[character].pack(root)
		root.free()
	return _imported[character]


func _shapes() -> Dictionary:
	var shapes := {}
	for mesh: MeshInstance3D in _driver.character.find_children("*", "MeshInstance3D", true, false):
		for index in mesh.get_blend_shape_count():
			var key := "%s/%s" % [mesh.name, mesh.mesh.get_blend_shape_name(index)]
			shapes[key] = mesh.get_blend_shape_value(index)
	return shapes


## The turn of the head's skin within the character, by rows.
func _head() -> Array:
	var turn: Basis = _driver.character.global_basis.inverse()
	var skeletons := _driver.character.find_children("*", "Skeleton3D", true, false)
	if skeletons:
		turn *= skeletons[0].get_bone_global_pose(maxi(0, skeletons[0].find_bone("head"))).basis
	else:
		turn *= _driver.character.find_child("face", true, false).global_basis
	return range(3).map(func(row): return [turn.x[row], turn.y[row], turn.z[row]])
