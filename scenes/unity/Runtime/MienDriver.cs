using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Mien
{
    /// <summary>
    /// Gives a character one face's ARKit blend shapes, the turn of its head, and its arms and hands.
    /// A mesh that has visemes and no jawOpen speaks with those.
    /// </summary>
    [AddComponentMenu("Mien/Mien Driver")]
    public sealed class MienDriver : MonoBehaviour
    {
        const float NeckShare = 0.35f;
        // Seconds. It is slow, so that the face does not snap to rest when someone leaves.
        const float Relaxing = 0.25f;

        [Serializable]
        public struct Alias
        {
            public string blendShape, arkitName;
        }

        public MienReceiver receiver;
        [Tooltip("An object that faces +Z, at or above the character's meshes and bones. If empty, this one.")]
        public Transform character;
        [Tooltip("Which face to follow, when Mien runs with --faces N.")]
        [Range(0, Room.Slots - 1)] public int slot;
        [Tooltip("Seconds of smoothing, which fills in between the camera's frames.")]
        [Range(0, 0.5f)] public float smoothing = 0.03f;
        [Tooltip("More spellings: the name of a blend shape in your mesh, and its ARKit name or viseme.")]
        public Alias[] aliases = { };
        public bool turnHead = true;
        [Tooltip("The head's bone. If empty, the usual names are looked for.")]
        public Transform head;
        [Tooltip("Move the chest, the arms and the fingers, once Mien sends them: see the launcher's Hands.")]
        public bool moveArms = true;

        readonly List<Target> targets = new List<Target>();
        readonly Dictionary<string, float> shapes = Names.Shapes.ToDictionary(shape => shape, shape => 0f);
        Joint skull, neck;
        Arms arms;
        bool hasBones, hasVoice;
        Vector3 euler;

        struct Target
        {
            public SkinnedMeshRenderer Mesh;
            public int Index;
            public string Shape;
            public float Full;
        }

        /// <summary>Find the character's shapes and bones. Call it again after changing the character.</summary>
        public void Bind()
        {
            Transform root = character ? character : transform;
            targets.Clear();
            foreach (var mesh in root.GetComponentsInChildren<SkinnedMeshRenderer>(true))
                if (mesh.sharedMesh) BindShapes(mesh);
            if (targets.Count == 0) Debug.LogWarning($"Mien: {root.name} has no blend shapes with ARKit or viseme names.", this);
            // A turn of ours must not be taken for the pose at rest.
            if (hasBones) arms?.Release();
            hasBones = false;
            BindHead(root);
            arms = new Arms(root);
        }

        void Start()
        {
            if (!receiver) Debug.LogWarning($"Mien: the driver on {name} needs a receiver.", this);
            Bind();
        }

        // After any animation.
        void LateUpdate()
        {
            if (!receiver) return;
            Face face = receiver.Faces[slot];
            float seconds = face.Id >= 0 || face.Speaking > 0 ? smoothing : Relaxing;
            float share = seconds > 0 ? 1 - Mathf.Exp(-Time.unscaledDeltaTime / seconds) : 1;
            foreach (string shape in Names.Shapes) shapes[shape] = Mathf.Lerp(shapes[shape], face.Shapes[shape], share);
            // Until there is a voice, the visemes are left to the game's own lip sync.
            hasVoice |= receiver.Voice.Present;
            if (hasVoice)
                foreach (string viseme in Names.Visemes)
                    shapes[viseme] = Mathf.Lerp(shapes.GetValueOrDefault(viseme), receiver.Voice.Visemes[viseme] * face.Speaking, share);
            foreach (Target target in targets)
                if (target.Mesh && shapes.ContainsKey(target.Shape)) target.Mesh.SetBlendShapeWeight(target.Index, target.Full * Shown(target.Shape));
            euler = Vector3.Lerp(euler, new Vector3(face.Euler.X, face.Euler.Y, face.Euler.Z), share);
            Quaternion chest = FollowArms(face, share);
            if (turnHead) Turn(euler, chest);
        }

        // Returns the turn of the chest, which the head must undo.
        Quaternion FollowArms(Face face, float share)
        {
            if (!moveArms || arms == null) return Quaternion.identity;
            if (!hasBones && face.Bones.Count > 0)
            {
                hasBones = true;
                if (arms.IsEmpty) Debug.LogWarning($"Mien: the character of {name} has no arms to move. Untick Move Arms.", this);
            }
            if (hasBones) arms.Follow(face.Bones, share);
            return arms.Chest;
        }

        void Turn(Vector3 angles, Quaternion chest)
        {
            Quaternion below = neck == null ? Quaternion.identity : Quaternion.Euler(angles * NeckShare);
            neck?.Turn(below);
            skull?.Turn(Quaternion.Inverse(chest * below) * Quaternion.Euler(angles));
        }

        void BindShapes(SkinnedMeshRenderer renderer)
        {
            Mesh mesh = renderer.sharedMesh;
            // A mesh may hold one shape under two spellings, and both would move the same skin twice.
            var found = new Dictionary<(string, string), Target>();
            var visemes = new Dictionary<string, Target>();
            for (int index = 0; index < mesh.blendShapeCount; index++)
            {
                string spelling = mesh.GetBlendShapeName(index);
                string alias = aliases.FirstOrDefault(each => each.blendShape == spelling).arkitName;
                var meant = Names.Meaning(alias ?? spelling);
                string viseme = Names.VisemeOf(alias ?? spelling);
                // FBX puts a full shape at 100, and some glTF importers at 1.
                float full = mesh.GetBlendShapeFrameWeight(index, mesh.GetBlendShapeFrameCount(index) - 1);
                var target = new Target { Mesh = renderer, Index = index, Shape = meant.Shape ?? viseme, Full = full };
                if (meant.Shape != null && (!found.ContainsKey(meant) || spelling == meant.Shape)) found[meant] = target;
                else if (viseme != null && (!visemes.ContainsKey(viseme) || alias != null)) visemes[viseme] = target;
            }
            targets.AddRange(found.Values);
            // The ARKit shapes include the voice, so both kinds would open the mouth twice.
            if (!found.ContainsKey(("jawOpen", ""))) targets.AddRange(visemes.Values);
        }

        void BindHead(Transform root)
        {
            if (turnHead) Turn(Vector3.zero, Quaternion.identity);
            // A mesh is often called Head too.
            Transform bone = head ? head : root.GetComponentsInChildren<Transform>(true)
                .Where(each => Names.IsBone(each.name, "head"))
                .OrderBy(each => (bool)each.GetComponent<Renderer>()).FirstOrDefault();
            skull = bone ? new Joint(bone, root) : null;
            neck = bone && bone.parent && Names.IsBone(bone.parent.name, "neck") ? new Joint(bone.parent, root) : null;
            if (turnHead && !bone) Debug.LogWarning($"Mien: {root.name} has no head to turn. Set Head.", this);
        }

        // Looking up or down also moves the lid, and would prise a blink open or push it too far.
        float Shown(string shape)
        {
            switch (shape)
            {
                case "eyeLookUpLeft": case "eyeLookDownLeft": return shapes[shape] * (1 - shapes["eyeBlinkLeft"]);
                case "eyeLookUpRight": case "eyeLookDownRight": return shapes[shape] * (1 - shapes["eyeBlinkRight"]);
                default: return shapes[shape];
            }
        }
    }
}
