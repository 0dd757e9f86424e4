extends RefCounted
## Mien's names, and the ways in which modelling programs spell them.

const EMOTIONS := ["joy", "surprise", "disgust", "anger", "sadness", "fear", "neutral"]
const VISEMES := [
	"aa", "ih", "ou", "ee", "oh", "pp", "ff", "th", "dd", "kk", "ch", "ss", "nn", "rr"
]

const _PAIRED := (
	"eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp eyeSquint eyeWide jaw mouth mouthSmile "
	+ "mouthFrown mouthDimple mouthStretch mouthPress mouthLowerDown mouthUpperUp browDown "
	+ "browOuterUp cheekSquint noseSneer"
)
const _SINGLE := (
	"jawForward jawOpen mouthClose mouthFunnel mouthPucker mouthRollLower mouthRollUpper "
	+ "mouthShrugLower mouthShrugUpper browInnerUp cheekPuff tongueOut"
)
## ARKit has these whole, and some rigs split them in two.
const _SPLIT: Array[String] = ["browInnerUp", "cheekPuff"]
## Other spellings of the vowels, in their order: VRM 0.x's, and MikuMikuDance's.
const _VOWELS := ["a", "i", "u", "e", "o", "あ", "い", "う", "え", "お"]
const _BONE := "^(mixamorig\\d*|jbipc?|def|ccbase|bip0*1|b)?%s\\d*$"

static var _spellings := _all_spellings()
static var _word := RegEx.create_from_string("[a-z0-9]+")
static var _viseme := RegEx.create_from_string(
	"^(?:.*\\.)?(?:(?:vrc_?)?v_|viseme_?|(?:.*_)?fcl_mth_|mouth_)?(.*)$"
)


## The 52 ARKit shapes.
static func shapes() -> PackedStringArray:
	var names := _SINGLE.split(" ")
	for stem in _PAIRED.split(" "):
		names.append_array([stem + "Left", stem + "Right"])
	return names


## The ARKit shape that a name stands for and which half of it, if any; or an empty array.
## Case, separators and an exporter's prefix do not matter.
static func meaning(spelling: String) -> Array:
	var words := _words(spelling)
	for start in words.size():
		var plain := "".join(words.slice(start))
		if plain in _spellings:
			return _spellings[plain]
	return []


## The viseme that a name stands for, as VRM, VRChat, VRoid and Oculus spell it; or "".
static func viseme_of(spelling: String) -> String:
	var found := _viseme.search(spelling.to_lower())
	var plain := found.get_string(1) if found else ""
	if plain in _VOWELS:
		return VISEMES[_VOWELS.find(plain) % 5]
	return plain if plain in VISEMES else ""


## Whether a name is that of a bone, given as a pattern, as Blender, Mixamo and VRoid spell it.
static func is_bone(spelling: String, bone: String) -> bool:
	return RegEx.create_from_string(_BONE % bone).search("".join(_words(spelling))) != null


static func _words(spelling: String) -> PackedStringArray:
	return _word.search_all(spelling.to_lower()).map(func(found): return found.get_string())


static func _all_spellings() -> Dictionary:
	var spellings := {}
	for shape in _SINGLE.split(" "):
		spellings[shape.to_lower()] = [shape, ""]
	for side: String in ["Left", "Right"]:
		for stem in _PAIRED.split(" ") + PackedStringArray(_SPLIT):
			var meant := [stem, side] if stem in _SPLIT else [stem + side, ""]
			for form: String in [stem + side, stem + side[0], side + stem, side[0] + stem]:
				spellings[form.to_lower()] = meant
	return spellings
