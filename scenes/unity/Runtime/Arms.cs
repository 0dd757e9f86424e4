using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;
using UnityEngine;

namespace Mien
{
    /// <summary>
    /// A humanoid's chest, arms and fingers, which take the bone rotations that Mien has solved. Those are in axes
    /// that any skeleton can find in its own rest pose: +Z runs along the bone, and +Y to the thumb's side.
    /// </summary>
    sealed class Arms
    {
        static readonly string[] Digits = { "Thumb", "Index", "Middle", "Ring", "Little" };
        static readonly string[] DigitPatterns = { "thumb", "index", "mid", "ring", "little|pinky" };
        // Mien names bones as VRM 1.0 does. Unity names a thumb's as it does a finger's.
        static readonly string[] ThumbBones = { "Metacarpal", "Proximal", "Distal" };
        static readonly string[] FingerBones = { "Proximal", "Intermediate", "Distal" };

        sealed class Link
        {
            public Joint Joint;
            public Quaternion Above, Undo, Idle = Quaternion.identity, Turn = Quaternion.identity;
        }

        readonly Dictionary<string, Link> links = new Dictionary<string, Link>();
        readonly Transform character;
        readonly Animator animator;

        public Arms(Transform character)
        {
            this.character = character;
            animator = character.GetComponentsInChildren<Animator>(true).FirstOrDefault(each => each.isHuman);
            foreach (string side in new[] { "left", "right" })
            {
                string pattern = string.Format("(({0}|{1})(hand|wrist)|(hand|wrist)({0}|{1}))", side, side[0]);
                Transform hand = Human(side + "Hand") ??
                    Below(character).FirstOrDefault(each => Names.IsBone(each.name, pattern) && !each.GetComponent<Renderer>());
                if (hand) BindArm(side, hand);
            }
        }

        public bool IsEmpty => links.Count == 0;

        /// <summary>How far the chest is turned.</summary>
        public Quaternion Chest => links.TryGetValue("chest", out Link chest) ? chest.Turn : Quaternion.identity;

        /// <summary>Go a share of the way to these rotations, by bone name. With none, the arms hang.</summary>
        public void Follow(IReadOnlyDictionary<string, (float, float, float, float)> bones, float share)
        {
            foreach (var each in links)
            {
                Link link = each.Value;
                Quaternion target = bones.TryGetValue(each.Key, out var q)
                    ? link.Above * new Quaternion(q.Item1, q.Item2, q.Item3, q.Item4) * link.Undo : link.Idle;
                link.Turn = Quaternion.Slerp(link.Turn, target, share);
                link.Joint.Turn(link.Turn);
            }
        }

        /// <summary>Put the bones back as they were found.</summary>
        public void Release()
        {
            foreach (Link link in links.Values) link.Joint.Turn(Quaternion.identity);
        }

        void BindArm(string side, Transform hand)
        {
            var above = new List<Transform>();
            for (Transform bone = hand.parent; bone && bone != character; bone = bone.parent)
                if (!Is(bone, @"twist|roll|arm.*[._]00\d$")) above.Add(bone);
            if (above.Count < 3) return;
            Quaternion level = Quaternion.identity;
            if (above.Count > 3 && (above[2] == Human(side + "Shoulder") || Is(above[2], "shoulder|clavicle|collar")))
            {
                Add(side + "Shoulder", above[2], level, level);
                above.RemoveAt(2);
            }
            Add("chest", above[2], level, level);
            Quaternion upper = Quaternion.LookRotation(Span(above[1], above[0]), Vector3.forward);
            Quaternion lower = Quaternion.LookRotation(Span(above[0], hand), Vector3.forward);
            AddWithTwists(side + "UpperArm", above[1], level, upper);
            AddWithTwists(side + "LowerArm", above[0], upper, lower);
            var hanging = new Vector3(side == "left" ? -0.309f : 0.309f, -0.951f, 0);
            links[side + "UpperArm"].Idle = Quaternion.LookRotation(hanging, Vector3.forward) * Quaternion.Inverse(upper);
            BindHand(side, hand, lower);
        }

        void BindHand(string side, Transform hand, Quaternion lower)
        {
            Transform[][] digits = Enumerable.Range(0, Digits.Length).Select(digit => Digit(side, hand, digit)).ToArray();
            Transform index = digits[1].FirstOrDefault(), middle = digits[2].FirstOrDefault(), little = digits[4].FirstOrDefault();
            Quaternion palm = index && middle && little ? Quaternion.LookRotation(Span(hand, middle), Span(little, index)) : lower;
            Add(side + "Hand", hand, lower, palm);
            for (int digit = 0; digit < digits.Length; digit++)
            {
                Transform[] bones = digits[digit];
                Vector3 up = palm * new Vector3(0, 1, digit == 0 ? -1 : 0);
                Quaternion parent = palm;
                for (int n = 0; n < bones.Length; n++)
                {
                    Quaternion own = n + 1 < bones.Length ? Quaternion.LookRotation(Span(bones[n], bones[n + 1]), up) : parent;
                    Add(side + Digits[digit] + (digit == 0 ? ThumbBones : FingerBones)[n], bones[n], parent, own);
                    parent = own;
                }
            }
        }

        Transform[] Digit(string side, Transform hand, int digit) => (animator
            ? FingerBones.Select(bone => Human(side + Digits[digit] + bone)).Where(bone => bone)
            : Below(hand).Where(bone => Is(bone, DigitPatterns[digit]) && (digit == 0 || !Is(bone, "carpal|palm"))))
            .Take(3).ToArray();

        void AddWithTwists(string name, Transform bone, Quaternion parent, Quaternion own)
        {
            Add(name, bone, parent, own);
            foreach (Transform twist in Below(bone).Where(each => each.name.StartsWith(name + "Twist", StringComparison.Ordinal)))
                Add(twist.name, twist, own, own);
        }

        void Add(string name, Transform bone, Quaternion parent, Quaternion own) =>
            links[name] = new Link { Joint = new Joint(bone, character), Above = parent, Undo = Quaternion.Inverse(own) };

        Transform Human(string bone) =>
            animator ? animator.GetBoneTransform((HumanBodyBones)Enum.Parse(typeof(HumanBodyBones), bone, true)) : null;

        Vector3 Span(Transform from, Transform to) => Quaternion.Inverse(character.rotation) * (to.position - from.position);

        static IEnumerable<Transform> Below(Transform bone) => bone.GetComponentsInChildren<Transform>(true).Skip(1);

        static bool Is(Transform bone, string pattern) =>
            Regex.IsMatch(bone.name, pattern, RegexOptions.IgnoreCase | RegexOptions.CultureInvariant);
    }
}
